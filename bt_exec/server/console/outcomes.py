"""What has come of what a person did. Only a call that has happened is called done."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

from fastapi import Query

from bt_exec.model.authority import is_among
from bt_exec.query.courses import CallCourse, RequestCourse, course_of_call, course_of_request
from bt_exec.query.failures import escalations_of, failure_of
from bt_exec.query.people import request_if_kept
from bt_exec.query.precedents import hand_overs_of
from bt_exec.query.prospects import takes_a_late_no
from bt_exec.query.rows import ENDED, Run, RunStatus
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console import effects
from bt_exec.server.console.data import data_router
from bt_exec.server.console.inbox import RequestCard, request_card
from bt_exec.server.console.precedents import in_words
from bt_exec.server.service import Served, Service
from bt_exec.views.text import shown
from bt_exec.views.wording import call_text, sentence

MOST_FOLLOWED = 200

_RUNS: dict[RunStatus, tuple[str, str]] = {
    "running": ("Running", "The run goes on"),
    "waiting": ("Waiting", "The run is waiting"),
    "suspended": ("Suspended", "The run is held"),
    "in_doubt": ("In doubt", "The run has a call in doubt"),
    "parked": ("Parked", "The run is parked"),
    "succeeded": ("Ended", "The run has ended"),
    "failed": ("Failed", "The run has failed"),
    "cancelled": ("Cancelled", "The run has ended as cancelled"),
}

router = data_router()


@dataclass(frozen=True, slots=True)
class Outcome:
    """`tone` is the status whose colour it takes."""

    tone: RunStatus
    label: str
    lines: list[str]
    is_as_meant: bool = False
    """So far it has gone as its maker would expect, so it need not stay in view."""
    is_over: bool = False
    run: str | None = None
    trouble: str = ""
    """What else is wrong with its run."""
    hand_over: str = ""
    next_request: str | None = None
    """The one on which its call waits now, if that is another."""


@dataclass(frozen=True, slots=True)
class LinkedRequest:
    """It has a `card` while it is open. Then the `decision` says how it was closed."""

    outcome: Outcome
    card: RequestCard | None = None
    is_open: bool = False
    decision: str = ""
    decided: datetime | None = None
    takes_a_no: bool = False
    """It is closed, but a rejection would still refuse its call."""


_GONE = Outcome(
    "cancelled",
    "Not found",
    ["This unit has no record of it. It may have been pruned, or the link may be wrong."],
    is_over=True,
)


@router.get("/outcomes")
def outcomes(
    caller: Reader,
    service: Served,
    of: Annotated[tuple[str, ...], Query(max_length=MOST_FOLLOWED)] = (),
) -> list[Outcome]:
    """Each is `request/ID`, `call/RUN/KEY` or `run/RUN`."""
    with one_moment(service.executive):
        return [_outcome(service, caller.name, subject) for subject in of]


@router.get("/request")
def linked_request(caller: Reader, service: Served, id: str = "") -> LinkedRequest:
    with one_moment(service.executive):
        if (course := course_of_request(service.executive, id)) is None:
            return LinkedRequest(_GONE)
        outcome = _of_a_request(service, caller.name, course)
        card = request_card(service, course.request)
        now = service.executive._instant()
        takes_a_no = takes_a_late_no(service.executive, service.program, id, now)
    when = course.ending.time if course.ending else None
    return LinkedRequest(
        outcome, card, course.status == "open", _decision(course), when, takes_a_no
    )


def _outcome(service: Service, reader: str, subject: str) -> Outcome:
    executive = service.executive
    match subject.split("/"):
        case ["request", id] if asked := course_of_request(executive, id):
            return _of_a_request(service, reader, asked)
        case ["call", id, key] if re.fullmatch(r"r\d+", id) and (
            call := course_of_call(executive, id, key)
        ):
            return _with_its_run(service, _of_a_call(service, call), id)
        case ["run", id] if run := service.run_if_kept(id):
            is_well = run.status in ("succeeded", "cancelled")
            came = effects.told(service, run, effects.outcome(service, run)).text
            lines = [_state_of(run), *[came] * bool(came)]
            outcome = Outcome(run.status, _RUNS[run.status][0], lines, is_well)
            return _with_its_run(service, outcome, run.id)
    return _GONE


def _decision(course: RequestCourse) -> str:
    data = course.ending.data if course.ending else {}
    match course.status:
        case "open":
            return "It is still open."
        case "expired":
            return "It expired before it had its answer."
        case "withdrawn":
            return "Its run withdrew it, and no longer waits for an answer."
        case "rejected" if not data and course.call and (late := course.call.rejection):
            return _said(late.by, "rejected", late.reason)
    verb = "changed" if course.status == "edited" else course.status
    return _said(data.get("by", "Someone"), verb, data.get("reason", ""))


def _said(person: str, verb: str, reason: str) -> str:
    return f"{person} {verb} it" + (f": “{reason}”" if reason else ".")


def _of_a_request(service: Service, reader: str, course: RequestCourse) -> Outcome:
    """Another person may have had the last word, and then it has not gone as the reader meant."""
    request, call = course.request, course.call
    is_turned_down = course.status == "rejected" and call and call.phase == "refused"
    no = call.rejection if call and not call.is_another else None
    if course.status == "open":
        outcome = _awaited(service, request.id)
    elif call and call.is_another and course.status in ("rejected", "expired"):
        # What a retry has done since is not the outcome of this request.
        later = f"Since then the run has proposed {call.tool} anew."
        outcome = Outcome("cancelled", course.status.capitalize(), [_decision(course), later])
    elif no:
        # It may have come through a later request, or after this one had closed.
        lines = [_said(no.by, "rejected", no.reason)] * (no.by != reader)
        outcome = Outcome(
            "cancelled", "Rejected", [*lines, f"{request.tool} is not made."], no.by == reader
        )
    elif call and not is_turned_down:
        outcome = _after_any_edit(_of_a_call(service, call), reader, course, call)
    elif course.status == "answered":
        outcome = Outcome("succeeded", "Answered", ["The answer is recorded."], True)
    elif course.status == "rejected":
        words = f"{request.tool} is not made." if request.tool else "The step that asked fails."
        is_own = course.ending is not None and course.ending.data.get("by") == reader
        lines = [words] if is_own else [_decision(course), words]
        outcome = Outcome("cancelled", "Rejected" if request.tool else "Declined", lines, is_own)
    elif request.tool:
        outcome = replace(_GONE, lines=["Its call has been pruned. See the run's story."])
    else:
        outcome = Outcome("cancelled", "Not answered", [])
    if call and call.phase == "approval" and call.request != request.id:
        outcome = replace(outcome, next_request=call.request)
    return _with_its_run(service, outcome, request.run)


def _after_any_edit(
    outcome: Outcome, reader: str, course: RequestCourse, call: CallCourse
) -> Outcome:
    """An edit voids every earlier yes, and carries its editor's only if it is as they typed it."""
    if not call.edited_by:
        return outcome
    lines = [f"{call.edited_by} changed it to {call_text(call.tool, call.arguments)}."]
    closer = course.ending.data.get("by") if course.ending else None
    has_answered = closer == reader or is_among(reader, course.request.approved_by)
    if not has_answered or call.is_another or is_among(reader, call.yeses):
        return replace(outcome, lines=lines + outcome.lines)
    if call.edited_by == reader:
        lines.append("A validator made that of what you typed, so your change carried no yes.")
    else:
        lines.append("That voided your yes, which was for the call as it was before.")
    if outcome.tone not in ("failed", "in_doubt"):
        outcome = replace(outcome, tone="waiting", label="Not counted")
    return replace(outcome, lines=lines + outcome.lines, is_as_meant=False)


def _of_a_call(service: Service, call: CallCourse) -> Outcome:
    outcome = _of_its_phase(service, call)
    if not call.is_another:
        return outcome
    first = call.first_refusal
    before = [sentence(first.kind, first.data)] if first else []
    successor = f"A new call has taken its place: {call.tool}({shown(call.arguments)})."
    return replace(outcome, lines=[*before, successor, *outcome.lines], is_as_meant=False)


def _of_its_phase(service: Service, call: CallCourse) -> Outcome:
    tool = call.tool
    why = [sentence(call.why.kind, call.why.data)] if call.why else []
    match call.phase:
        case "done":
            return Outcome("succeeded", "Done", [f"{tool} is done."], is_as_meant=True)
        case "undone":
            return Outcome("cancelled", "Undone", [f"{tool} was done, and has since been undone."])
        case "refused" if call.has_landed:
            late = f"{tool} counted as not done, but has since been reported done."
            return Outcome("failed", "Landed late", [late])
        case "in_doubt":
            doubt = f"Nobody knows whether {tool} happened: {call.reason.removesuffix('.')}."
            return Outcome("in_doubt", "In doubt", [doubt, "An operator must settle it."])
        case _ if call.may_have_happened:
            return Outcome("in_doubt", "Not known", [f"{tool} may or may not have happened.", *why])
        case "refused" | "withdrawn":
            return Outcome("failed", "Not done", why or [call.reason or f"{tool} was withdrawn."])
        case "approval":
            return _awaited(service, call.request)
        case "held":
            return Outcome("suspended", "Held", [f"{tool} has not been sent.", *why])
        case "sent":
            return Outcome("running", "On its way", [f"{tool} is sent, and has no answer yet."])
    return Outcome("running", "Not yet done", why or [f"{tool} waits for its turn."])


def _awaited(service: Service, id: str) -> Outcome:
    request = request_if_kept(service.executive, id)
    assert request is not None
    roles, lacks = " or ".join(request.roles), request.people - len(request.approved_by)
    if not request.tool:
        return Outcome("waiting", "Waiting", [f"It waits for an answer from {roles}."])
    more = "more " * bool(request.approved_by) + ("person" if lacks == 1 else "people")
    words = f"{request.tool} has not been sent. It needs a yes from {lacks} {more} in {roles}."
    return Outcome("waiting", "Waiting", [words], is_as_meant=True)


def _with_its_run(service: Service, outcome: Outcome, run_id: str) -> Outcome:
    """A run that ends well says nothing of a call, so only its troubles are added."""
    run = service.run(run_id)
    is_in_the_inbox = failure_of(service.executive, run.id) is not None
    outcome = replace(outcome, run=run.id, is_over=run.status in ENDED and not is_in_the_inbox)
    seems_undone = outcome.tone in ("failed", "cancelled") or run.status == "failed"
    if seems_undone and (handed := hand_overs_of(service.executive, service.program, run.id)):
        latest = in_words(max(handed, key=lambda each: each.seq))
        outcome = replace(outcome, hand_over=f"{latest} Ask before you see to it by hand.")
    if left := escalations_of(service.executive, run.id, 1):
        lead = "A person must clean up" if is_in_the_inbox else "An operator has dismissed this"
        trouble = f"{lead}: {left[0].data['reason'].removesuffix('.')}."
    elif run.status == "failed" and outcome.tone in ("failed", "cancelled"):
        # That is what a no leads to, and the reason has been told.
        is_told = _state_of(run) in outcome.lines
        return (
            outcome if is_told else replace(outcome, lines=[*outcome.lines, "The run has failed."])
        )
    elif run.status in ("failed", "parked", "suspended", "in_doubt") and run.status != outcome.tone:
        trouble = _state_of(run)
    else:
        return outcome
    return replace(outcome, trouble=trouble, is_as_meant=False)


def _state_of(run: Run) -> str:
    joint = " " if run.status == "waiting" else ": "
    return f"{_RUNS[run.status][1]}{joint if run.reason else ''}{run.reason.removesuffix('.')}."
