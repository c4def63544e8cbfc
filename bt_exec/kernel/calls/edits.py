"""Makes a call's new arguments of an approver's changes."""

from collections.abc import Sequence

from pydantic_core import from_json

from bt_exec.kernel.state.records import RequestRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values.codec import holds_nan
from bt_exec.model.values.secrets import MASK
from bt_exec.model.values.unset import lent
from bt_exec.sdk.calls import validated


class NotAllowed(Error):
    pass


def applied(txn: Transaction, request: RequestRecord, changes: str) -> str | None:
    """None if they change nothing. Raises if they are not allowed, or do not fit."""
    if not isinstance(given := from_json(changes), dict):
        raise NotAllowed("arguments must map the name of each that changes to its new value")
    for name, value in given.items():
        if name not in request.edits:
            raise NotAllowed(why_not_of(name, request.edits))
        if MASK in repr(value):
            raise NotAllowed(f"'{name}' holds a mask. Give the secret itself, or leave it out")
    if (run := txn.run(request.run)).parked or run.version != txn.program.version:
        raise NotAllowed("its run does not fit the code as it now is, so it cannot be changed yet")
    tool = txn.program.contracts[request.tool].tool
    old, codec = tool.arguments.load(request.arguments), tool.edit_of(request.edits)
    edit = codec.read(changes)
    new = validated(tool, lent(old, type(old)) | {name: getattr(edit, name) for name in given})
    if holds_nan(new):
        raise Error("they hold NaN")
    return None if new == old else tool.arguments.dump(new)


def why_not(error: Exception) -> str:
    if isinstance(error, NotAllowed):
        return str(error)
    return f"the arguments do not fit: {describe(error)}"


def why_not_of(name: str, allowed: Sequence[str]) -> str:
    rest = f"only {', '.join(allowed)} can" if allowed else "this approval allows no changes"
    return f"'{brief(name, 60)}' cannot be changed: {rest}"
