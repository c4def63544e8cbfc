"""What an operator's action would do, for the dialog that asks whether to go ahead."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from bt_exec.commands.rearm import RearmAsked
from bt_exec.commands.retry import RetryAsked
from bt_exec.commands.table import ASKED
from bt_exec.query.monitors import breach_of_the_world, has_met_its_monitors
from bt_exec.query.people import requests_of
from bt_exec.query.precedents import precedents_of
from bt_exec.query.rehearsals import Foreseen, Rehearsal, rehearse, rehearse_a_rearm
from bt_exec.query.rows import Entry
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Operator, Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.console.effects import CallLine, call_lines, outcome
from bt_exec.server.console.precedents import ShownPrecedent, shown_precedents
from bt_exec.server.reading import After
from bt_exec.server.service import Served, Service
from bt_exec.views.text import shown
from bt_exec.views.wording import call_text, objection, sentence

MOST_READ = 100

Action = Literal["suspend", "resume", "retry", "migrate", "cancel"]
_TRIPS_AGAIN = {
    "simplex.switched": "switch",
    "property.failed": "property",
    "tool.set_aside": "tool",
}

router = data_router()


@dataclass(frozen=True, slots=True)
class Forecast:
    """If it is not `is_rehearsed`, `calls` has only what stands or is on its way now."""

    is_rehearsed: bool
    calls: list[CallLine]
    precedents: list[ShownPrecedent]
    """What a retry would set aside."""
    refusal: str = ""
    needs_a_statement: bool = False
    """That the person who was handed the job has not acted."""
    is_of_undos: bool = False
    """A retry tries only the undos that failed."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Rearmed:
    """What has come of a re-arm, or would."""

    position: int
    """The ledger's, from which to look for what came of it."""
    objection: str
    """Why it trips again or, if `is_unasked`, why it will when a run meets its monitors."""
    is_unasked: bool
    """No run meets its monitors. False if that is not known."""


@router.get("/runs/{run}/forecast")
def forecast(run: str, caller: Operator, service: Served, action: Action = "cancel") -> Forecast:
    executive, program, now = service.executive, service.program, service.executive._instant()
    with one_moment(executive):
        found = service.run(run)
        came = outcome(service, found)
        effects = came.effects
        questions = [each for each in requests_of(executive, found.id) if each.question]
        past = precedents_of(executive, program, found.id) if action == "retry" else []
        make: Callable[..., Any] = ASKED[f"{action}.asked"]
        asked = make(run=found.id, by=caller.name)
        trial = rehearse(executive, program, now, asked, found.id)
        if needs_a_statement := bool(trial and trial.reply.reason == "handed_over"):
            stated = RetryAsked(found.id, caller.name, not_acted=True)
            trial = rehearse(executive, program, now, stated, found.id)
    if trial is None:
        unchanged = [effect for effect in effects if effect.fate not in ("undone", "refused")]
        return Forecast(False, call_lines(unchanged), shown_precedents(past))
    changed = {call.key for call in trial.calls}
    standing = [each for each in effects if each.fate == "stands" and each.key not in changed]
    closed = {e.data["request"] for e in trial.entries if e.kind == "request.withdrawn"}
    lines = call_lines(standing) + [_line(action, call, trial) for call in trial.calls]
    lines += [CallLine("withdrawn", shown(q.question)) for q in questions if q.id in closed]
    cut = [] if came.is_whole else ["It has made more calls than are listed."]
    return Forecast(
        True,
        lines,
        shown_precedents(past),
        trial.reply.detail,
        needs_a_statement and trial.reply.accepted,
        is_of_undos=_is_of_undos(trial),
        notes=cut + _notes(trial) if trial.reply.accepted else [],
    )


@router.get("/rearm-forecast")
def rearm_forecast(
    caller: Reader, service: Served, switch: str = "", run: str | None = None
) -> Rearmed:
    executive, now = service.executive, service.executive._instant()
    asked = RearmAsked(switch, run or "", caller.name, now)
    with one_moment(executive):
        entries = rehearse_a_rearm(executive, service.program, now, asked, switch, run)
        return _rearmed(service, switch, run, trip_among(entries or [], switch), entries)


@router.get("/rearmed")
def rearmed(
    _: Reader, service: Served, switch: str = "", run: str | None = None, after: After = None
) -> Rearmed:
    """What has come of it since that position."""
    executive, position = service.executive, after or 0
    with one_moment(executive):
        own = _own(service, run)
        pages = [
            executive.ledger_page(position, MOST_READ, kind=kind, run=own)
            for kind in ("simplex.returned", "run.ticked")
        ]
        entries = [entry for page in pages for entry in page.items]
        if pages[-1].next is not None and not run:
            entries += executive.ledger_page(
                None, MOST_READ, kind="run.ticked", order="newest"
            ).items
        return _rearmed(service, switch, run, trip_after(service, switch, run, position), entries)


def _own(service: Service, run: str | None) -> str | None:
    """A standing run's switch may have passed to the next run of its tree."""
    found = service.run_if_kept(run) if run else None
    return found.id if found and found.key != found.tree else None


def _rearmed(
    service: Service, switch: str, run: str | None, trip: Entry | None, entries: list[Entry] | None
) -> Rearmed:
    """`entries` follow the re-arm, and are None if they cannot be known."""
    executive, program = service.executive, service.program
    position = executive.position()
    if trip:
        return Rearmed(position, sentence(trip.kind, trip.data), is_unasked=False)
    is_a_simplex = any(rule.name == switch for rule in program.switch_policies.values())
    if not is_a_simplex or has_met_its_monitors(program, switch, entries or []):
        return Rearmed(position, "", is_unasked=False)
    kept = service.run_if_kept(run) if run else None
    found = breach_of_the_world(
        executive, program, executive._instant(), switch, kept.id if kept else None
    )
    words = objection(found[0], found[1].reason, found[1].evidence) if found else ""
    return Rearmed(position, words, is_unasked=entries is not None)


def trip_after(service: Service, switch: str, run: str | None, position: int) -> Entry | None:
    page = service.executive.ledger_page
    with one_moment(service.executive):
        trips = [e for kind in _TRIPS_AGAIN for e in page(position, MOST_READ, kind=kind).items]
        if run and (before := service.run_if_kept(run)):
            # A standing run's switch may have passed to the next run of its tree.
            latest = service.run_if_kept(before.key) if before.key == before.tree else None
            trips = [entry for entry in trips if entry.run in (run, latest and latest.id)]
    return trip_among(trips, switch)


def trip_among(entries: list[Entry], switch: str) -> Entry | None:
    trips = (entry for entry in entries if entry.kind in _TRIPS_AGAIN)
    return next((entry for entry in trips if entry.data[_TRIPS_AGAIN[entry.kind]] == switch), None)


def _line(action: Action, call: Foreseen, trial: Rehearsal) -> CallLine:
    code: str = call.prospect
    note, detail = "", call.detail
    match call.prospect:
        case "sent":
            code = "sent_again" if call.is_again else code
        case "asks" if action == "suspend":
            note = f"{detail} can still answer, but it is not sent until the run is resumed."
        case "asks":
            note = f"It needs {'a new' if call.is_again else 'an'} approval from {detail}."
        case "held" | "refused":
            note = detail
        case "withdrawn":
            note = "It has not been sent, and will not be."
        case "undone" if final := [c.tool for c in trial.calls if _may_be_final(c)]:
            code, note = "may_be_undone", f"{detail} undoes it, unless {final[0]} lands."
        case "undone":
            note = f"{detail} undoes it."
        case "may_be_undone":
            note = f"It stands until {detail} has undone it."
        case "unsettled" if action != "cancel":
            note = "It may still land."
        case "unsettled":
            fate = f"{detail} undoes it" if detail else "it stands, and cannot be undone"
            note = f"It has been sent, and cannot be called back. If it lands, {fate}."
    if call.is_later:
        note = f"If the run gets that far. {note}".strip()
    return CallLine(code, call_text(call.tool, call.arguments), note)


def _may_be_final(call: Foreseen) -> bool:
    return call.prospect == "unsettled" and not call.detail


def _notes(trial: Rehearsal) -> list[str]:
    """The turning points that would follow at once."""
    kinds = {"run.escalated", "run.parked", "run.migrated", "simplex.switched"}
    entries = [
        e
        for e in trial.entries
        if e.kind in kinds or (e.kind == "run.suspended" and "by" in e.data)
    ]
    notes = [sentence(entry.kind, entry.data) for entry in entries]
    if trial.status == "failed" and not _is_of_undos(trial):
        notes.append(f"As things stand, the run fails: {trial.reason}")
    return notes


def _is_of_undos(trial: Rehearsal) -> bool:
    return any(entry.kind == "run.retried" and entry.data["undos"] for entry in trial.entries)
