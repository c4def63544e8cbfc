"""Makes a call's new arguments of a person's changes."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json

from bt_exec.kernel.state.records import CallRecord, RequestRecord
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.authority import Approval
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import holds_nan
from bt_exec.model.values.equality import parts
from bt_exec.model.values.secrets import MASK
from bt_exec.model.values.unset import lent
from bt_exec.sdk.calls import validated

_DIGITS_OF_A_FLOAT = 15


class NotAllowed(Error):
    pass


class Edit(NamedTuple):
    arguments: str
    is_as_typed: bool
    """No validator has made something else of it, which its editor has not seen."""


def still_possible(txn: Transaction, call: CallRecord, *, lacks_a_grant: bool) -> list[str]:
    """What people could change, by each approval that the call lacked when the backup was taken."""
    given = {*call.also_approved, call.approved_as}
    needed = _approvals_of(txn, call, lacks_a_grant=lacks_a_grant)
    names = {name for each in needed if each.role not in given for name in each.editable}
    names.update(call.may_differ_in if needed else ())
    fields = txn.program.contracts[call.tool].tool.arguments_type.model_fields if names else ()
    return [name for name in fields if name in names]


def at_a_request(txn: Transaction, request: RequestRecord, changes: str) -> Edit | None:
    """A deploy may have taken back what the request allowed when it opened."""
    call = txn.call(request.run, request.call)
    needed = _approvals_of(txn, call, lacks_a_grant=call.lacks_a_grant)
    now = [each.editable for each in needed if each.role == request.role]
    return applied(txn, call, changes, [n for n in request.edits if now and n in now[0]])


def applied(
    txn: Transaction, call: CallRecord, changes: str, allowed: Sequence[str]
) -> Edit | None:
    """None if they change nothing. Raises if they are not allowed, or do not fit."""
    if not isinstance(given := from_json(changes), dict):
        raise NotAllowed("arguments must map the name of each that changes to its new value")
    for name, value in given.items():
        if name not in allowed:
            raise NotAllowed(why_not_of(name, allowed))
        if MASK in repr(value):
            raise NotAllowed(f"'{name}' holds a mask. To change it, give each secret in it")
    return _edit(txn.program.contracts[call.tool].tool, call.arguments, changes, given)


def why_not(error: Exception) -> str:
    if isinstance(error, NotAllowed):
        return str(error)
    return f"the arguments do not fit: {describe(error)}"


def why_not_of(name: str, allowed: Sequence[str]) -> str:
    rest = f"only {', '.join(allowed)} can" if allowed else "this approval allows no changes"
    return f"'{brief(name, 60)}' cannot be changed: {rest}"


def _approvals_of(txn: Transaction, call: CallRecord, *, lacks_a_grant: bool) -> list[Approval]:
    """As the code now is. A run that does not fit that has none."""
    run, contract = txn.run(call.run), txn.program.contracts.get(call.tool)
    fits = run.version == txn.program.version and not run.parked
    if not (contract and fits and (site := site_of(txn, run, call.path))):
        return []
    needed = [site.approval] if site.approval and not call.undoes else []
    own = contract.tool.approval
    return own.added_to(needed) if own and lacks_a_grant else needed


def _edit(tool: Tool, arguments: str, changes: str, given: dict[str, Any]) -> Edit | None:
    old, edit = tool.arguments.load(arguments), tool.edit_of(sorted(given)).read(changes)
    typed = {name: getattr(edit, name) for name in given}
    new = validated(tool, lent(old, type(old)) | typed)
    if holds_nan(new):
        raise Error("they hold NaN")
    for name, written in given.items():
        if problem := next(_losses(getattr(old, name), getattr(new, name), written, name), None):
            raise NotAllowed(problem)
    if new == old:
        if any(value != getattr(old, name) for name, value in typed.items()):
            raise NotAllowed("the tool's validators put the change back to what it was")
        return None
    return Edit(tool.arguments.dump(new), vars(new) == vars(old) | typed)


def _losses(old: object, new: object, written: object, path: str) -> Iterator[str]:
    """A value is replaced whole, so a currency that is left out would fall to its default."""
    if isinstance(written, float) and isinstance(new, Decimal):
        if len(new.normalize().as_tuple().digits) > _DIGITS_OF_A_FLOAT or abs(written) >= 1e15:
            yield f"{path} has more digits than a JSON number carries. Give it as a string"
        return
    before, given = parts(old) or {}, parts(written)
    aliases = type(new).model_fields if isinstance(new, BaseModel) else {}
    for name, part in (parts(new) or {}).items() if given is not None else ():
        alias = aliases[name].validation_alias if name in aliases else None
        key = alias if isinstance(alias, str) and alias in (given or ()) else name
        if given and key in given:
            yield from _losses(before.get(name), part, given[key], f"{path}.{name}")
        elif name != "root" and before.get(name, part) != part:
            yield f"{path}.{name} is left out, and would lose its value. Give it too"
