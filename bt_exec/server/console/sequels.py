"""What came of a person's action that the unit accepted, from the entries that followed it."""

from dataclasses import dataclass
from typing import Literal

from bt_exec.query.facts import SETTLES_A_CALL
from bt_exec.query.people import request_if_kept
from bt_exec.query.rows import Entry
from bt_exec.server.console.effects import outcome, told
from bt_exec.server.console.forecasts import trip_after
from bt_exec.server.service import Service
from bt_exec.views.text import shown
from bt_exec.views.wording import sentence

MOST_FOLLOWED = 200
STRAIGHT_BACK_SECONDS = 60

Ending = Literal["well", "badly", "open", "plain"]
_OF_A_CALL: dict[str, Ending] = {
    "call.done": "well",
    "call.refused": "badly",
    "call.withdrawn": "badly",
    "call.in_doubt": "badly",
    "call.held": "open",
    "call.sent": "open",
    "request.opened": "open",
}
_OF_A_RUN: dict[str, Ending] = {"succeeded": "well", "failed": "badly"}


@dataclass(frozen=True, slots=True)
class Sequel:
    ending: Ending
    text: str


def sequel_of(service: Service, asked: Entry, run: str | None) -> Sequel | None:
    page = service.executive.ledger_page
    if asked.kind == "rearm.asked":
        trip = trip_after(service, asked.data["name"], asked.data["run"], asked.seq)
        if trip and (trip.time - asked.time).total_seconds() < STRAIGHT_BACK_SECONDS:
            return Sequel("badly", f"It tripped again at once. {_words(trip)}")
    if asked.kind == "redrive.asked":
        for kept in page(asked.seq, 1, kind="signal.kept").items:
            if kept.data["redrive"] == asked.data["seq"]:
                return Sequel("badly", f"It failed again. {_words(kept)}")
    if run is None or asked.kind == "rearm.asked":
        own = [entry for entry in page(asked.seq, 1).items if entry.cause == asked.seq]
        return Sequel("plain", _words(own[0])) if own else None
    later = page(asked.seq, MOST_FOLLOWED, run=run).items
    match asked.kind:
        case "answer.given":
            return _of_an_answer(service, asked, run, later)
        case "cancel.asked":
            found = service.run(run)
            came = told(service, found, outcome(service, found))
            if found.status != "cancelled":
                return Sequel("badly" if found.status == "failed" else "open", _state(service, run))
            return Sequel("plain", f"The run is cancelled. {came.text}".strip())
        case "dismiss.asked":
            return Sequel("plain", "It left the inbox. Nothing else changed.")
        case "retry.asked" | "resume.asked" | "migrate.asked" | "settle.asked":
            return _of_the_run(service, run, later)
    return Sequel("plain", _words(later[0])) if later else None


def _of_an_answer(service: Service, asked: Entry, run: str, later: list[Entry]) -> Sequel | None:
    request = request_if_kept(service.executive, asked.data["request"])
    closing = next((e for e in later if e.data.get("request") == asked.data["request"]), None)
    if closing is None or request is None:
        return None
    if closing.kind == "request.signed":
        return Sequel("plain", f"It still lacked {closing.data['lacks']} more to say yes.")
    if not request.tool or closing.kind == "request.rejected":
        return _of_the_run(service, run, later)
    key, edit = _key_of(service, run, closing), ""
    if closing.kind == "request.edited":
        edit = f"It was changed to {shown(closing.data['arguments'])}. "
    steps = [e for e in later if e.kind in _OF_A_CALL and e.data.get("key") == key]
    if not steps:
        return Sequel("open", f"{edit}{request.tool} has not gone out yet.")
    last = next((entry for entry in steps if entry.kind in SETTLES_A_CALL), steps[-1])
    return Sequel(_OF_A_CALL[last.kind], edit + _words(last))


def _key_of(service: Service, run: str, closing: Entry) -> str | None:
    opened = service.executive.ledger_page(
        closing.seq, MOST_FOLLOWED, run=run, kind="request.opened", order="newest"
    )
    found = (e.data for e in opened.items if e.data["request"] == closing.data["request"])
    return next((data.get("key") for data in found), None)


def _of_the_run(service: Service, run: str, later: list[Entry]) -> Sequel:
    """Its first ending since, for a later one is a later retry's."""
    if ended := next((entry for entry in later if entry.kind == "run.ended"), None):
        return Sequel(_OF_A_RUN.get(ended.data["status"], "plain"), _words(ended))
    status = service.run(run).status
    return Sequel(_OF_A_RUN.get(status, "open"), _state(service, run))


def _state(service: Service, run_id: str) -> str:
    run = service.run(run_id)
    reason = f" ({run.reason.removesuffix('.')})" if run.reason else ""
    return f"Its status now is {run.status.replace('_', ' ')}{reason}."


def _words(entry: Entry) -> str:
    return sentence(entry.kind, entry.data)
