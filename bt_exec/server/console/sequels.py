"""What came of a person's action that the unit accepted, from the entries that followed it."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from bt_exec.query.facts import SETTLES_A_CALL
from bt_exec.query.hindsight import change_in, latest
from bt_exec.query.people import request_if_kept
from bt_exec.query.rows import Entry
from bt_exec.server.console.effects import change_text, outcome, told
from bt_exec.server.console.forecasts import trip_after
from bt_exec.server.service import Service
from bt_exec.views.wording import sentence

MOST_FOLLOWED = 200
STRAIGHT_BACK_SECONDS = 60

Ending = Literal["well", "badly", "open", "plain", "void"]
_OF_A_CALL: dict[str, Ending] = {
    "call.done": "well",
    "call.refused": "badly",
    "call.withdrawn": "badly",
    "call.in_doubt": "badly",
    "call.held": "open",
    "call.sent": "open",
    "request.opened": "open",
}
_YESES = ("request.signed", "request.approved", "request.edited")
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
            return _of_a_cancel(service, run, later)
        case "suspend.asked":
            return Sequel("plain", "It was suspended, to send nothing until someone resumes it.")
        case "dismiss.asked":
            return Sequel("plain", "It left the inbox. Nothing else changed.")
        case "retry.asked" if later and later[0].data.get("undos"):
            return _of_the_undos(later)
        case "retry.asked" | "resume.asked" | "migrate.asked" | "settle.asked":
            return _of_the_run(service, run, later)
    return Sequel("plain", _words(later[0])) if later else None


def _of_an_answer(service: Service, asked: Entry, run: str, later: list[Entry]) -> Sequel | None:
    id = asked.data["request"]
    if (request := request_if_kept(service.executive, id)) is None:
        return None
    if not request.tool:
        return _of_the_run(service, run, later)
    openings = latest(service.executive, run, "request.opened", asked.seq)
    opened = next((entry for entry in openings if entry.data["request"] == id), None)
    if asked.data["decision"] == "reject":
        sequel = _of_the_run(service, run, later)
        late = _how_late(service, run, opened, asked) if opened else ""
        return Sequel(sequel.ending, f"{late} {sequel.text}".strip())
    yes = next((e for e in later if e.kind in _YESES and e.data["request"] == id), None)
    if yes is None or opened is None:
        return None
    own = [entry for entry in later if entry.data.get("key") == opened.data["key"]]
    edits = [entry for entry in own if entry.kind == "call.edited"]
    if edits := edits[1:] if yes.kind == "request.edited" else edits:
        return Sequel("void", f"This yes no longer counts: {_edit(service, run, edits[0])}.")
    steps = [entry for entry in own if entry.kind in _OF_A_CALL]
    if yes.kind == "request.signed":
        return Sequel("plain", f"It still lacked {yes.data['lacks']} more to say yes.")
    if not steps:
        return Sequel("open", f"{request.tool} has not gone out yet.")
    last = next((entry for entry in steps if entry.kind in SETTLES_A_CALL), steps[-1])
    return Sequel(_OF_A_CALL[last.kind], _words(last))


def _how_late(service: Service, run: str, opened: Entry, no: Entry) -> str:
    """A no still counts after its request has closed, for as long as the call is unsent."""

    def since_it_opened(kind: str, member: str) -> list[Entry]:
        found = latest(service.executive, run, kind, no.seq)[::-1]
        return [e for e in found if e.seq > opened.seq and e.data[member] == opened.data[member]]

    events = [_edit(service, run, entry) for entry in since_it_opened("call.edited", "key")]
    events += ["the request was withdrawn"] * bool(since_it_opened("request.withdrawn", "request"))
    counts = "The call had not been sent, so the no still counts."
    return f"Before this, {', and '.join(events)}. {counts}" if events else ""


def _edit(service: Service, run: str, edited: Entry) -> str:
    return f"{edited.data['by']} changed {change_text(change_in(service.executive, run, edited))}"


def _of_the_undos(later: list[Entry]) -> Sequel:
    """The run ends as it did before, however well they go."""
    own = [*takewhile(lambda entry: entry.kind != "run.ended", later)]
    keys = {e.data["key"] for e in own if e.kind == "call.proposed" and "undoes" in e.data}
    steps = {e.data["key"]: e for e in own if e.kind in _OF_A_CALL and e.data.get("key") in keys}
    for ending in ("badly", "open"):
        if found := [entry for entry in steps.values() if _OF_A_CALL[entry.kind] == ending]:
            return Sequel(ending, " ".join(map(_words, found)))
    if len(steps) < len(keys):
        return Sequel("open", "The undo has not gone out yet.")
    return Sequel("well", " ".join(["The undo has worked.", *map(_words, steps.values())]))


def _of_a_cancel(service: Service, run: str, later: list[Entry]) -> Sequel:
    found = service.run(run)
    ended = next((entry for entry in later if entry.kind == "run.ended"), None)
    if ended and ended.data["status"] != "cancelled":
        return Sequel("badly", _words(ended))
    if found.status != "cancelled":
        return Sequel("badly" if found.status == "failed" else "open", _state(service, run))
    came = told(service, found, outcome(service, found))
    return Sequel("plain", f"The run is cancelled. {came.text}".strip())


def _of_the_run(service: Service, run: str, later: list[Entry]) -> Sequel:
    """Its first ending since, unless that is the work of a later cancel."""
    for entry in later:
        if entry.kind == "run.cancelling":
            return Sequel("plain", f"It went on until {entry.data['by']} cancelled it.")
        if entry.kind == "run.ended":
            return Sequel(_OF_A_RUN.get(entry.data["status"], "plain"), _words(entry))
    status = service.run(run).status
    return Sequel(_OF_A_RUN.get(status, "open"), _state(service, run))


def _state(service: Service, run_id: str) -> str:
    run = service.run(run_id)
    reason = f" ({run.reason.removesuffix('.')})" if run.reason else ""
    return f"Its status now is {run.status.replace('_', ' ')}{reason}."


def _words(entry: Entry) -> str:
    return sentence(entry.kind, entry.data)
