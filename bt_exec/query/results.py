"""The result of a run, for whoever waits for it."""

from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.ledger.events import Reply
from bt_exec.model.errors import Error, RunFailed
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.outward import is_shown_as_stored, outward
from bt_exec.query.records import UnitRecords
from bt_exec.query.unit import one_moment

UNFINISHED = object()


def run_of(records: UnitRecords, run: str | Reply) -> str:
    """Its id, since a key may come to stand for a later run."""
    if not isinstance(run, Reply):
        return records.run(run).id
    if len(run.runs) != 1:
        started = f"the runs {', '.join(run.runs)}" if run.runs else "no run"
        why = f": {run.detail}" if run.detail else ""
        advice = " Ask for the first one's run by its key." if run.reason == "duplicate" else ""
        raise Error(f"the signal started {started}{why}.{advice}")
    return run.runs[0]


def result_of(records: UnitRecords, run_id: str) -> Any:
    """`UNFINISHED` until it has ended."""
    with one_moment(records):
        run = records._record(run_id)
        if not run.ended:
            return UNFINISHED
        if run.status != "succeeded":
            how = "was cancelled" if run.status == "cancelled" else "has failed"
            raise RunFailed(f"{run.id} {how}: {run.reason}")
        state, tree = records.state(run_id), records._program.trees.get(run.tree)
    field = tree.declaration.result if tree else None
    return state if field is None else getattr(state, field)


def shown_result_of(records: UnitRecords, run_id: str) -> Any:
    """Of a run that has succeeded: pydantic's JSON of its state's class, with secrets masked."""
    run = records._record(run_id)
    tree = records._program.trees.get(run.tree)
    codec, field = (tree.state, tree.declaration.result) if tree else (None, None)
    if codec is None or is_shown_as_stored(codec, run.state):
        return redaction.shown_to_people(as_json(result_of(records, run_id), by_alias=True))
    data = outward(codec, run.state, by_alias=True, include=field and {field})
    if field and isinstance(data, dict):
        alias = type(records.state(run_id)).model_fields[field].serialization_alias
        data = data.get(alias or field)
    return from_json(to_json(data, inf_nan_mode="strings"))
