"""How far a call or a request has come, for someone who has acted on it and waits to see."""

from dataclasses import dataclass
from typing import Any

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, Phase, RequestRecord, RunRecord
from bt_exec.ledger.codes import RequestStatus
from bt_exec.model.values import redaction
from bt_exec.query.hindsight import latest
from bt_exec.query.pages import Paged
from bt_exec.query.precedents import Precedent, rejection_behind
from bt_exec.query.rows import Entry, Request

_TOLD_BY: dict[Phase, str] = {
    "held": "call.held",
    "backoff": "call.delayed",
    "refused": "call.refused",
    "withdrawn": "call.withdrawn",
}


@dataclass(frozen=True, slots=True)
class CallCourse:
    """Of the latest call of its node, which may have taken the place of the one asked about."""

    tool: str
    arguments: Any
    phase: Phase
    why: Entry | None
    """What put it in that phase, if that needs a reason."""
    reason: str
    may_have_happened: bool
    has_landed: bool
    """A late report says that it is done, whatever its phase."""
    request: str
    edited_by: str
    is_another: bool
    first_refusal: Entry | None
    """Of the call that was asked about, if this is another."""
    rejection: Precedent | None
    """Of the call that was asked about."""
    yeses: list[str]
    """Who has said yes to it as it now is."""


@dataclass(frozen=True, slots=True)
class RequestCourse:
    request: Request
    status: RequestStatus
    ending: Entry | None
    call: CallCourse | None


def course_of_call(records: Paged, run_id: str, key: str) -> CallCourse | None:
    """None if there is no such call, or it has been pruned."""
    with records._snapshot() as view:
        if (call := read(view, CallRecord, keys.call(run_id, key.partition("-")[0]))) is None:
            return None
        kind, is_another = _TOLD_BY.get(call.phase), call.key != key
        why = _latest(records, run_id, kind, "key", call.key) if kind else None
        first = _latest(records, run_id, "call.refused", "key", key) if is_another else None
        return CallCourse(
            call.tool,
            redaction.shown_to_people(call.arguments),
            call.phase,
            why,
            call.reason,
            call.doubt or bool(why and why.data.get("may_have_happened")),
            call.landed,
            call.request,
            call.edited_by,
            is_another,
            first,
            rejection_behind(records, first if is_another else why),
            [yes.by for yes in call.yeses],
        )


def course_of_request(records: Paged, id: str) -> RequestCourse | None:
    """None if there is no such request, or it has been pruned."""
    with records._snapshot() as view:
        request = read(view, RequestRecord, keys.request(id))
        if request is None or (run := read(view, RunRecord, keys.run(request.run))) is None:
            return None
        ending = call = None
        if request.status != "open":
            ending = _latest(records, run.id, f"request.{request.status}", "request", id)
        if request.call:
            opened = records.ledger_page(request.cause - 1, 1, run=run.id).items
            key = opened[0].data.get("key") if opened and opened[0].seq == request.cause else None
            call = course_of_call(records, run.id, key or request.call)
        return RequestCourse(Request._of(request, run), request.status, ending, call)


def remarks_on(records: Paged, request: Request) -> list[Entry]:
    """The edit that led to an approval, and the yeses that it has had, if they gave reasons."""
    edit = None
    if request.edited_by:
        edit = _latest(records, request.run, "request.edited", "arguments", request.arguments)
    yeses = latest(records, request.run, "request.signed") if request.approved_by else []
    found = [edit, *(yes for yes in reversed(yeses) if yes.data.get("request") == request.id)]
    return [entry for entry in found if entry and entry.data.get("reason")]


def _latest(records: Paged, run_id: str, kind: str, member: str, value: object) -> Entry | None:
    entries = latest(records, run_id, kind)
    return next((entry for entry in entries if entry.data.get(member) == value), None)
