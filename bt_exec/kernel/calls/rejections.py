"""Keeps a reasoner from proposing again, unchanged, a call that a person has said no to (law 18).

The run's stash lists those calls, since a loop forgets their records. As with repeats, a turn of
an `Every` is a job of its own.
"""

from contextlib import suppress

from pydantic import ValidationError

from bt_exec.kernel.build.site import within
from bt_exec.kernel.calls.likeness import digest_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, decode, encode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.values.edition import knows_who_decides

_LIST = "%rejected/"


def note(txn: Transaction, call: CallRecord, words: str) -> None:
    """If it has been edited, the no holds for it as it was first proposed too."""
    if knows_who_decides() and (listed := _list_of(txn, call)):
        for arguments in filter(None, (call.arguments, call.proposed)):
            if digest := _digest(txn, call, arguments):
                txn.view.put(listed + digest, encode(words))


def objection(txn: Transaction, call: CallRecord) -> str | None:
    """A call that a `Retry` or an operator has reopened is not the reasoner's doing."""
    listed = None if call.generation or call.undoes else _list_of(txn, call)
    if not (listed and is_a_reasoners(txn, call) and txn.view.first(listed)):
        return None
    digest = _digest(txn, call, call.arguments)
    words = txn.view.get(listed + digest) if digest else None
    return words and f"{decode(str, words).removesuffix('.')}. Do not ask again unchanged"


def is_a_reasoners(txn: Transaction, call: CallRecord) -> bool:
    """A tree's own calls are as it is written, but for the one by which a plan is adopted."""
    tree = txn.program.trees[txn.run(call.run).tree]
    return call.path not in tree.sites or call.tool in txn.program.provided


def _list_of(txn: Transaction, call: CallRecord) -> str | None:
    """None if its tree has no reasoner that proposes calls, or is gone."""
    tree = txn.program.trees.get(txn.run(call.run).tree)
    jobs = [job for job in tree.jobs if within(call.path, job)] if tree and tree.grafts else ()
    return keys.stashes(call.run, max(jobs, key=len)) + _LIST if jobs else None


def _digest(txn: Transaction, call: CallRecord, arguments: str) -> str | None:
    with suppress(KeyError, ValidationError):
        tool = txn.program.contracts[call.tool].tool
        return digest_of(tool, tool.arguments.load(arguments), call.made_up)
    return None
