"""What came of a run, in the words that the list of runs, its page and Activity share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bt_exec.query.outcomes import Effect, Fate, Gist, Outcome, outcome_of
from bt_exec.query.rows import ENDED, Run
from bt_exec.server.service import Service
from bt_exec.views.text import shown
from bt_exec.views.wording import sentence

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
class Told:
    """`gist` is a code, and `text` has the rest: the tools by what became of them, or why none."""

    gist: Gist
    text: str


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
    if found.fallbacks and not parts:
        parts.append(f"The fallback of '{found.fallbacks[0]}' took over.")
    if not found.is_whole:
        parts.append("It has made more calls than these.")
    if found.gist == "nothing" and run.status in ENDED:
        parts += _why_nothing(service, run, found)
    if found.dismissed_by is not None:
        parts.append(f"Dismissed by {found.dismissed_by}.")
    return Told(found.gist, " ".join(parts))


def call_lines(effects: list[Effect]) -> list[CallLine]:
    """The latest few that differ, after a count of the others."""
    latest: Counter[tuple[str, str, str]] = Counter()
    older: Counter[tuple[str, str]] = Counter()
    for effect in reversed(effects):
        line = effect.fate, call_text(effect.tool, effect.arguments), _note(effect)
        if effect.path and (line in latest or len(latest) < MOST_LISTED):
            latest[line] += 1
        else:
            older[effect.fate, effect.tool] += 1
    lines = [CallLine(fate, _times(call, n), note) for (fate, call, note), n in latest.items()]
    lines += [CallLine(fate, _times(tool, n), "Earlier on") for (fate, tool), n in older.items()]
    return lines[::-1]


def call_text(tool: str, arguments: object) -> str:
    return f"{tool}({shown(arguments) if arguments else ''})"


def _note(effect: Effect) -> str:
    if effect.fate not in ("refused", "in_doubt"):
        return ""
    return (
        f"It was to undo a call, which stands. {effect.reason}"
        if effect.is_an_undo
        else effect.reason
    )


def _names(effects: Iterable[Effect]) -> str:
    counts = Counter(effect.tool for effect in effects)
    names = [_times(tool, count) for tool, count in counts.items()]
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _times(tool: str, count: int) -> str:
    return tool if count == 1 else f"{tool} ({count} times)"


def _why_nothing(service: Service, run: Run, found: Outcome) -> list[str]:
    if found.answer:
        return [f"{found.answer[0]} answered: {shown(found.answer[1])}."]
    if run.mode != "none":
        return []
    chosen = service.executive.ledger_page(None, 1, run=run.id, kind="mode.chosen").items
    return [sentence(entry.kind, entry.data) for entry in chosen]
