"""What has become of a call that was asked for through a gateway."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    RunRecord,
    SessionRecord,
    TicketRecord,
)
from bt_exec.kernel.state.view import View
from bt_exec.model.errors import Error
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.outward import outward
from bt_exec.query.records import UnitRecords

_UNREAD: Any = object()
_UNDER_WAY = {
    "queued": "it waits for its turn",
    "held": "the gate holds it for now",
    "sent": "it is under way",
    "backoff": "it is to be tried again",
    "in_doubt": "nobody knows yet whether it happened, and a person must find out",
    "withdrawn": "it waits for its turn",
}


@dataclass(frozen=True, slots=True)
class Progress:
    """`reason` says why it is refused, or what it waits for."""

    status: Literal["done", "refused", "pending"]
    reason: str = ""
    result: Any = None
    """Of the tool's own type. If the tool has a filter, it is `data`."""
    data: Any = None
    """As a model may see it, in JSON's types."""
    shows_its_all: bool = True
    """Whether `data` is all of `result` and no more, so that a framework may be given either."""
    has_joined: bool = False
    is_superseded: bool = False
    """It has joined a call, but another of that tool has been done since."""
    instead: Any = None
    """The arguments that it was made with, if a monitor or an approver has changed them."""
    note: str = ""
    """That they have, and what approvers said."""


def progress_of(records: UnitRecords, key: str) -> Progress:
    with records._snapshot() as view:
        asked = read(view, TicketRecord, key)
        ticket = read(view, TicketRecord, asked.joins) if asked and asked.joins else asked
        run = read(view, RunRecord, keys.run(ticket.run)) if ticket else None
        if asked is None or ticket is None or run is None:
            raise Error("the store no longer has that call. It may have been pruned.")
        call = read(view, CallRecord, keys.call(run.id, ticket.call)) if ticket.call else None
        has_joined = bool(asked.joins)
        if call and call.phase == "done":
            done = _done(view, records._program.contracts[call.tool], call, has_joined)
            session = read(view, SessionRecord, keys.session(run.id)) or SessionRecord()
            if has_joined and session.last_done.get(call.tool, call.ticket) != call.ticket:
                done = replace(done, is_superseded=True)
            return _without_bound(done, records._program.trees.get(run.tree), call.tool)
        if reason := _refusal(ticket, run, call):
            return Progress("refused", reason, has_joined=has_joined)
        return Progress("pending", _wait(view, run, call), has_joined=has_joined)


def _done(view: View, contract: Contract, call: CallRecord, has_joined: bool) -> Progress:
    tool, text = contract.tool, artifacts.fetch(view, call.result)
    result, is_all = _UNREAD, False
    try:
        result = tool.result.load(text)
        if contract.shows:
            given = SimpleNamespace(arguments=tool.arguments.load(call.arguments), result=result)
            data = redaction.shown(as_json(contract.shows(given), by_alias=True))
        else:
            data = outward(tool.result, text)
            is_all = not tool.result.is_shown_otherwise and data == redaction.shown(text)
        data = to_jsonable_python(data, inf_nan_mode="strings")
    except Exception:
        data = "The call is done, but its result cannot be shown."
        result = data if result is _UNREAD else result
    instead = (
        redaction.shown_to_people(call.arguments) if call.offered_by or call.edited_by else None
    )
    result = data if contract.shows else result
    return Progress("done", "", result, data, is_all, has_joined, instead=instead, note=call.note)


def _without_bound(done: Progress, tree: Tree | None, tool: str) -> Progress:
    service = tree.gateway.service if tree and tree.gateway else None
    if done.instead is None or service is None:
        return done
    hidden = service.hidden.get(tool, ())
    return replace(done, instead={n: v for n, v in done.instead.items() if n not in hidden})


def _refusal(ticket: TicketRecord, run: RunRecord, call: CallRecord | None) -> str | None:
    if call and call.phase == "refused" and call.landed:
        return f"{call.tool} was given up, and has then happened after all. Do not ask again"
    if call and call.phase == "refused":
        return call.shown_reason
    if call and call.phase == "undone":
        return f"{call.tool} was done, and has been undone"
    if call and call.phase != "withdrawn":
        return None
    if not ticket.is_wanted or run.ended or (call and call.is_dropped):
        reason = ticket.reason or "the session has moved on"
        return f"{ticket.tool} was not made: {reason}"
    return None


def _wait(view: View, run: RunRecord, call: CallRecord | None) -> str:
    request = read(view, RequestRecord, keys.request(call.request)) if call else None
    if call and request and call.phase == "approval":
        count = f", {len(request.approved_by)} of {request.people} so far" * (request.people > 1)
        roles = " or ".join(request.roles)
        return f"it waits for the approval of {roles} (request {request.id}{count})"
    if call and keys.topic_in(call.place) == keys.RESTORE_TOPIC:
        return "the store has been restored, and an operator has yet to release its calls"
    if run.status in ("suspended", "parked") and not (call and call.phase == "sent"):
        return f"the session is {run.status} for now"
    if (
        call
        and call.phase == "held"
        and (topic := keys.topic_in(call.place) or "").startswith(keys.REFLEXES)
    ):
        return f"the reflex '{keys.name_in(topic.removeprefix(keys.REFLEXES))}' holds it"
    return _UNDER_WAY[call.phase] if call else "the session is not ready for it yet"
