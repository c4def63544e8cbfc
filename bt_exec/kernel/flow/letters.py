"""Which buffered signals no run can take any more.

A run may take any that has come since it began, of a type that its tree waits for. Of a run with
a loop, which may live for ever, those that it has taken already are left out too.
"""

from functools import lru_cache

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import Pruning, RunRecord, SignalRecord, decode
from bt_exec.kernel.work.transaction import Transaction

MOST_LOOPS = 32


def note_taker(txn: Transaction, pruning: Pruning, run: RunRecord) -> None:
    """The run stays. Even one that has ended may be retried."""
    began = run.hears_from or run.cause
    pruning.oldest_kept = min(pruning.oldest_kept, began)
    # What a run of other code waits for is known only once it has been fitted to this.
    kinds = _awaited(txn.program, run.tree if run.version == txn.program.version else "")
    has_room = len(pruning.loops) < MOST_LOOPS
    if kinds and has_room and not run.ended and txn.view.first(keys.turns_of(run.id)):
        pruning.loops[run.id] = kinds
        return
    for kind in kinds:
        pruning.oldest_takers[kind] = min(pruning.oldest_takers.get(kind, began), began)


def drop_if_spent(txn: Transaction, pruning: Pruning, key: str, text: str) -> bool:
    address, _, position = key.rpartition("/")
    address += "/"
    if int(position) >= pruning.oldest_kept:
        letter = decode(SignalRecord, text)
        if _may_be_taken(txn, pruning, letter, key, address, int(position)):
            return False
    txn.view.delete(key)
    for cursor in (keys.buffer_cursor(run_id, address) for run_id in pruning.loops):
        is_last_taken = txn.view.get(cursor) == key
        if is_last_taken and all(left > key for left, _ in txn.view.first(address)):
            txn.view.delete(cursor)
    return True


def _may_be_taken(
    txn: Transaction, pruning: Pruning, letter: SignalRecord, key: str, address: str, position: int
) -> bool:
    is_recent = (letter.arrived or letter.time) >= pruning.before or position > pruning.cause
    # A parked run may wait for a type that this code does not.
    if is_recent or letter.type not in _awaited(txn.program, ""):
        return True
    if position >= pruning.oldest_takers.get(letter.type, position + 1):
        return True
    for run_id in (run_id for run_id, kinds in pruning.loops.items() if letter.type in kinds):
        taken = txn.view.get(keys.buffer_cursor(run_id, address))
        run = txn.run(run_id)
        if key > (taken or address + keys.number(run.hears_from or run.cause)):
            return True
    return False


@lru_cache(64)
def _awaited(program: Program, tree: str) -> list[str]:
    """The buffered types that the tree waits for. All, if it is unknown or may grow a subtree."""
    buffered = [kind for kind, route in program.routes.items() if route.buffers]
    sites = program.trees[tree].sites.values() if tree in program.trees else None
    if sites is None or any(site.tools for site in sites):
        return buffered
    return [kind for kind in buffered if any(site.traits.get("signal") == kind for site in sites)]
