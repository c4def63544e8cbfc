"""A person says whether a call in doubt happened (law 10)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import StrictBool, model_validator

from bt_exec.commands.declaring import (
    Argument,
    Body,
    Driver,
    Http,
    Option,
    R,
    Shell,
    Value,
    command,
    flag,
    name_of,
    route_of,
    subcommand_of,
)
from bt_exec.kernel.calls import approvals, edits, lifecycle, restores
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.records import (
    CallRecord,
)
from bt_exec.kernel.work import recording
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction, id_of
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Reply
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.form import ANYTHING, Form
from bt_exec.model.values.redaction import masked_value
from bt_exec.query.records import name_in
from bt_exec.query.rows import Run


class SettleRefused(InputDeclined):
    KIND = "settle.refused"


@dataclass(frozen=True)
class SettleAsked(Asked):
    KIND = "settle.asked"
    VALUE = "result"
    run: str
    key: str
    by: str
    happened: bool
    result: str = "null"
    changes: str = ""
    """As JSON: what an approver changed in time that a restore has lost."""

    def apply(self, txn: Transaction) -> None:
        """One that a restore holds can be settled too: it may have been made in the lost time."""
        run = txn.find_run(self.run)
        call_id = self.key.partition("-")[0]
        call = txn.load(CallRecord, keys.call(run.id, call_id)) if run else None
        is_held = bool(run and call_id in run.calls and run.calls[call_id].awaits_release)
        if call is None or call.key != self.key or not (is_held or call.phase == "in_doubt"):
            txn.decline(SettleRefused("unknown", f"{self.run} has no call {self.key} in doubt"))
        elif self.happened:
            _settle_as_done(txn, call, self)
        elif is_held:
            call.checked = txn.record(
                facts.CallReconciled(call.key, call.tool, reason="", by=self.by), call.run
            )
            call.doubt, call.first_sent = False, None
            lifecycle.uncount(txn, call)
            if not call.wanted:
                lifecycle.drop(txn, call)
                txn.to_tick.setdefault(call.run, txn.cause)
        else:
            call.doubt = False
            lifecycle.refuse(txn, call, Refusal("person", "it did not happen", self.by))

    def as_recorded(self, txn: Transaction) -> Self:
        settling = replace(self, run=id_of(txn.view, self.run) or self.run) if self.run else self
        tools = txn.program.unit.tools.values() if self.changes else ()
        if names := {name for tool in tools for name in tool.arguments.secret_names}:
            return replace(settling, changes=masked_value(self.changes, names, ANYTHING))
        return settling

    def form_of_the_value(self, txn: Transaction) -> Form:
        return recording.form_of_result(txn, self.run, self.key)


def _settle_as_done(txn: Transaction, call: CallRecord, event: SettleAsked) -> None:
    contract = txn.program.contracts.get(call.tool)
    names = (
        []
        if call.attempts or not event.changes
        else edits.still_possible(txn, call, lacks_a_grant=True)
    )
    try:
        edit = edits.applied(txn, call, event.changes, names) if event.changes else None
    except Exception as error:
        txn.decline(SettleRefused("invalid", edits.why_not(error)), call.run)
        return
    try:
        # Its receiver may have given the result, and left only the arguments in doubt.
        is_known = bool(call.may_differ_in) and event.result == "null" != call.result
        result = call.result if is_known else event.result
        if contract:
            if not is_known:
                stored = contract.tool.result.stored(artifacts.fetch(txn.view, result))
                result = artifacts.keep(txn.view, stored, call.run)
            if edit:
                lifecycle.uncount(txn, call)
                approvals.change(txn, call, edit.arguments, event.by, names)
                call.doubt = False
            if not call.doubt:
                restores.presume_sent(txn, call)
    except Exception as error:
        fields = contract and contract.tool.result.schema.get("properties")
        form = f", with the fields {', '.join(fields)}" if fields else ""
        detail = f"give the result that {call.tool} would have returned{form}: {describe(error)}"
        txn.decline(SettleRefused("invalid", detail), call.run)
    else:
        lifecycle.done(txn, call, result, event.by, by_a_person=True)


@command("/runs/{run}/calls/{key}/settle")
def settle(
    self: Driver[R],
    run: str,
    key: str,
    *,
    happened: bool,
    result: object = None,
    by: str,
    arguments: Mapping[str, object] | None = None,
) -> R:
    """Say whether the call in doubt under `key` happened, and if so with what result.

    After a restore, `arguments` has those that an approver changed in the lost time.
    """
    changes = as_json({**arguments}) if arguments and happened else ""
    return self._submit(
        SettleAsked(
            name_in(run),
            brief(key),
            name_of(by),
            flag("happened", happened),
            as_json(result),
            changes,
        )
    )


_HAPPENED = Option("--happened/--did-not-happen", "What the receiver says.")
_RESULT = Option("--result", "What the call would have returned.", "VALUE")
_SET = Option("--set", "After a restore: an argument that an approver changed.", "NAME=VALUE")
_KEY = Option("--key", "Which call, if there are several.", "KEY")


@subcommand_of(settle)
def _subcommand(
    shell: Shell,
    run: Annotated[str, Argument("RUN", "A run's id, or its key.")],
    happened: Annotated[bool | None, _HAPPENED] = None,
    result: Annotated[str | None, _RESULT] = None,
    key: Annotated[str | None, _KEY] = None,
    sets: Annotated[list[str] | None, _SET] = None,
) -> None:
    """Say whether a call in doubt happened. Ask its receiver first: `explain` gives its key."""
    if happened is None:
        raise shell.wrong_call("did the call happen? Give --happened or --did-not-happen.")
    if (result is not None or sets) and not happened:
        raise shell.wrong_call("a call that did not happen has no --result or --set.")
    found = shell.store.run(run)
    key = _call_in_doubt(shell, found, key)
    value = None if result is None else shell.value_of(result, {})
    posted = settle(
        shell.driver,
        found.id,
        key,
        happened=happened,
        result=value,
        by=shell.by,
        arguments=shell.changes_in(sets or [], {}),
    )
    words = f"settle the call {key} of {found.id} as {'done' if happened else 'not done'}"
    if happened and result is None:
        words += ", with no --result"
    shell.tell({words: posted})


def _call_in_doubt(shell: Shell, run: Run, key: str | None) -> str:
    restored = shell.store.restored()
    held = [call.key for call in restored.held if call.run == run.id] if restored else []
    if not (found := [*run.in_doubt, *held]):
        raise Error(f"{run.id} has no call in doubt: its status is {run.status}")
    if key is None and len(found) > 1:
        raise shell.wrong_call(
            f"{run.id} has several calls in doubt. Give --key: {', '.join(found)}"
        )
    if key is not None and key not in found:
        raise Error(f"{run.id} has no call {brief(key, 60)} in doubt: {', '.join(found)}")
    return key or found[0]


class Settlement(Body):
    happened: StrictBool
    result: Value = None
    arguments: dict[str, Value] | None = None

    @model_validator(mode="after")
    def _has_no_idle_result(self) -> Self:
        if not self.happened and (self.result is not None or self.arguments):
            raise ValueError(
                "a call that did not happen has no result or arguments. Leave them out"
            )
        return self


@route_of(settle)
def _route(http: Http, run: str, key: str, body: Settlement) -> Reply:
    """Say whether a call in doubt, or one that a restore holds, happened, and with what result."""
    return settle(
        http.driver,
        http.run_id(run),
        key,
        happened=body.happened,
        result=body.result,
        by=http.by,
        arguments=body.arguments,
    )
