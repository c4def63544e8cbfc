"""The run that a view is about: how it is found, and what it is called."""

from itertools import islice

from bt_exec.model.errors import DefinitionError, Error, brief, require
from bt_exec.query.records import Records
from bt_exec.query.rows import Run


def find_run(subject: object, name: str | None, verb: str) -> tuple[Records, str]:
    """The records and the id of a run, given as a row, or as a driver and its id or key there."""
    if isinstance(subject, Run):
        require(name is None, verb, "the name", name, "A run needs none.")
        if not isinstance(records := subject._source(), Records):
            advice = f"Use bt.{verb}(store, '{subject.id}')."
            raise Error(f"this is a copy of run {subject.id}. {advice}")
        return records, subject.id
    if not isinstance(subject, Records):
        advice = "Give a run, a simulator, an executive or a bt.Store."
        raise DefinitionError(f"{verb}: {brief(repr(subject), 80)} has no ledger. {advice}")
    if name is None and len(runs := [*islice(subject.each_run(), 2)]) == 1:
        name = runs[0].id
    advice = f"Give its id or key too: bt.{verb}(store, 'r1')."
    require(isinstance(name, str), verb, "the run", name, advice)
    return subject, subject.run(str(name)).id


def heading_of(run: Run) -> str:
    return f"Run {run.id} of '{run.tree}'{for_key(run.tree, run.key)}: {run.status}"


def for_key(tree: str, key: str | None) -> str:
    """A standing run's key is only its tree's name."""
    return "" if key in (None, tree) else f" for {key}"
