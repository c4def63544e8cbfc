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
from bt_exec.model.task_graph import TaskGraph
from bt_exec.model.values.edition import since_edition

_LIST = "%rejected/"


def note(txn: Transaction, call: CallRecord, words: str) -> None:
    """If it has been edited, the no holds for it as it was first proposed too."""
    if since_edition(2) and (listed := _list_of(txn, call)):
        for arguments in filter(None, (call.arguments, call.proposed)):
            if digest := _digest(txn, call, arguments):
                txn.view.put(listed + digest, encode(words))


def note_the_edit(txn: Transaction, call: CallRecord) -> None:
    """While the edited call may happen, the one that was proposed would be a second."""
    if row := _row_of_the_proposed(txn, call):
        words = f"{call.edited_by} has changed the same call, which was not made as asked"
        txn.view.put(row, encode(words))


def forget_the_edit(txn: Transaction, call: CallRecord) -> None:
    if row := _row_of_the_proposed(txn, call):
        txn.view.delete(row)


def objection(txn: Transaction, call: CallRecord) -> str | None:
    """A call that a `Retry` or an operator has reopened is not the reasoner's doing."""
    listed = None if call.generation or call.undoes or call.edited_by else _list_of(txn, call)
    if not (listed and is_a_reasoners(txn, call) and txn.view.first(listed)):
        return None
    digest = _digest(txn, call, call.arguments)
    words = txn.view.get(listed + digest) if digest else None
    return words and f"{decode(str, words).removesuffix('.')}. Do not ask again unchanged"


def is_a_reasoners(txn: Transaction, call: CallRecord) -> bool:
    """A tree's own calls are as it is written, but for the one by which a plan is adopted."""
    tree = txn.program.trees[txn.run(call.run).tree]
    return call.path not in tree.sites or call.tool in txn.program.provided


def _row_of_the_proposed(txn: Transaction, call: CallRecord) -> str | None:
    listed = _list_of(txn, call) if call.proposed else None
    if listed and call.tool in txn.program.trees[txn.run(call.run).tree].unrepeatable:
        return (digest := _digest(txn, call, call.proposed)) and listed + digest
    return None


def _list_of(txn: Transaction, call: CallRecord) -> str | None:
    """None if its tree has no reasoner that proposes calls, or is gone."""
    tree = txn.program.trees.get(txn.run(call.run).tree)
    jobs = [job for job in tree.jobs if within(call.path, job)] if tree and tree.grafts else ()
    return keys.stashes(call.run, max(jobs, key=len)) + _LIST if jobs else None


def _digest(txn: Transaction, call: CallRecord, arguments: str) -> str | None:
    with suppress(KeyError, ValidationError):
        tool = txn.program.contracts[call.tool].tool
        value = tool.arguments.load(arguments)
        return digest_of(tool, _deeds(value) if type(value) is TaskGraph else value, call.made_up)
    return None


def _deeds(plan: TaskGraph) -> list[object]:
    """What a plan would do. Other names for its tasks, or another `why`, do not change that."""
    places = {task.id: place for place, task in enumerate(plan.tasks)}

    def source(reference: str) -> object:
        id, _, path = reference.partition(".")
        return places.get(id, id), path

    return [
        (task.tool, task.arguments, {name: source(each) for name, each in task.inputs.items()},
         sorted(places.get(id, -1) for id in task.after))
        for task in plan.tasks
    ]  # fmt: skip
