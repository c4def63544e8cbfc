"""What came of a run, in the words that the list of runs, its page and Activity share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bt_exec.query.hindsight import Change, first_failure, latest
from bt_exec.query.outcomes import Effect, Fate, Gist, Outcome, Unsent, outcome_of
from bt_exec.query.people import requests_of
from bt_exec.query.rows import ENDED, Request, Run
from bt_exec.query.runs import details_of
from bt_exec.server.service import Service
from bt_exec.views.text import moment, shown
from bt_exec.views.wording import call_text, sentence

MOST_NAMED = 6
MOST_LISTED = 8

_FATES: dict[Fate, str] = {
    "stands": "Done",
    "undone": "Undone",
    "refused": "Not done",
    "in_flight": "On its way",
    "in_doubt": "In doubt",
}


@dataclass(frozen=True, slots=True)
class Dismissal:
    by: str
    reason: str


@dataclass(frozen=True, slots=True)
class Told:
    """`gist` is a code, and `text` has the rest: the tools by what became of them, or why none."""

    gist: Gist
    text: str
    why: str
    """Why it has its status, in whole sentences."""
    is_cancelling: bool
    dismissal: Dismissal | None


@dataclass(frozen=True, slots=True)
class CallLine:
    """`code` is a fate or a prospect."""

    code: str
    call: str
    note: str = ""


def outcome(service: Service, run: Run) -> Outcome:
    return outcome_of(service.executive, service.program, run.id)


def told(service: Service, run: Run, found: Outcome) -> Told:
    parts = [
        f"{label}: {_names(effects)}."
        for fate, label in _FATES.items()
        if (effects := [effect for effect in found.effects if effect.fate == fate])
    ]
    for label, is_approved in (("Approved, and not yet sent", True), ("Held back", False)):
        if calls := [c for c in found.unsent if bool(c.approved_until) == is_approved]:
            parts.append(f"{label}: {_names(calls)}.")
    if found.fallbacks and not parts:
        parts.append(f"The fallback of '{found.fallbacks[0]}' took over.")
    if not found.is_whole:
        parts.append("It has made more calls than these.")
    if found.gist == "nothing" and run.status in ENDED:
        parts += _why_nothing(service, run, found)
    details = details_of(service.executive, run.id)
    cancelling = details.cancelled_by if details.is_ending else None
    why = [f"{cancelling} has cancelled it. It ends once its calls and clean-ups have settled"]
    why = why * bool(cancelling) + _why(service, run, found, details.cancelled_by)
    words = " ".join(each if each.endswith((".", "?", "!")) else f"{each}." for each in why if each)
    return Told(
        found.gist, " ".join(parts), words, bool(cancelling), _dismissal(service, run, found)
    )


def unsent_line(call: Unsent) -> CallLine:
    text = call_text(call.tool, call.arguments)
    if call.approved_until is None:
        return CallLine("held", text, "It is not sent while it is held.")
    until = moment(call.approved_until)
    note = f"It is not sent until the run can go on. The approval lasts until {until} UTC."
    return CallLine("approved", text, note)


def before_the_undo(service: Service, run_id: str, *, is_mended: bool) -> list[str]:
    """Once an undo has failed, the run's reason tells only of that."""
    if not (cause := first_failure(service.executive, run_id)):
        return []
    return ["The undo has since worked"] * is_mended + [f"What first went wrong: {cause}"]


def change_text(change: Change) -> str:
    if change.old is None:
        return f"its arguments to {shown(change.new)}"
    changed = [
        f"{name} from {shown(change.old.get(name))} to {shown(value)}"
        for name, value in change.new.items()
        if change.old.get(name) != value
    ]
    return " and ".join(changed) or "a value that is not shown"


def call_lines(effects: list[Effect]) -> list[CallLine]:
    """The latest few that differ, after a count of the others."""
    newer: Counter[tuple[str, str, str]] = Counter()
    older: Counter[tuple[str, str]] = Counter()
    for effect in reversed(effects):
        line = effect.fate, call_text(effect.tool, effect.arguments), _note(effect)
        if effect.path and (line in newer or len(newer) < MOST_LISTED):
            newer[line] += 1
        else:
            older[effect.fate, effect.tool] += 1
    lines = [CallLine(fate, _times(call, n), note) for (fate, call, note), n in newer.items()]
    lines += [CallLine(fate, _times(tool, n), "Earlier on") for (fate, tool), n in older.items()]
    return lines[::-1]


def subject_of(request: Request) -> str:
    return call_text(request.tool, request.arguments) if request.tool else shown(request.question)


def _note(effect: Effect) -> str:
    if effect.fate not in ("refused", "in_doubt"):
        return ""
    return (
        f"It was to undo a call, which stands. {effect.reason}"
        if effect.is_an_undo
        else effect.reason
    )


def _names(effects: Iterable[Effect | Unsent]) -> str:
    counts = Counter(effect.tool for effect in effects)
    names = [_times(tool, count) for tool, count in counts.items()]
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _times(tool: str, count: int) -> str:
    return tool if count == 1 else f"{tool} ({count} times)"


def _why(service: Service, run: Run, found: Outcome, cancelled_by: str | None) -> list[str]:
    match run.status:
        case "waiting" if requests_of(service.executive, run.id):
            return [f"Waiting {run.reason}"]
        case "cancelled" if cancelled_by is None and run.reason:
            return [f"Its own tree called it off: {run.reason}"]
        case "failed" if cancelled_by is None:
            return [run.reason, *before_the_undo(service, run.id, is_mended=found.is_cleaned_up)]
    reflexes = service.program.unit.reflexes
    return [run.reason] + [
        f"The reflex '{name}' has suspended it"
        + (f": {words}" if (words := name in reflexes and reflexes[name].reason) else "")
        for name in found.suspending_reflexes
    ]


def _dismissal(service: Service, run: Run, found: Outcome) -> Dismissal | None:
    if found.dismissed_by is None:
        return None
    entries = latest(service.executive, run.id, "run.dismissed")
    return Dismissal(found.dismissed_by, entries[0].data.get("reason", "") if entries else "")


def _why_nothing(service: Service, run: Run, found: Outcome) -> list[str]:
    if found.answer:
        return [f"{found.answer[0]} answered: {shown(found.answer[1])}."]
    if run.mode != "none":
        return []
    chosen = service.executive.ledger_page(None, 1, run=run.id, kind="mode.chosen").items
    return [sentence(entry.kind, entry.data) for entry in chosen]
