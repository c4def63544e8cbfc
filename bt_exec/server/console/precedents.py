"""A run's rejections, hand-overs, dismissals and retries, in words."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.query.precedents import Kind, Precedent
from bt_exec.views.wording import call_text

MOST_OF_A_KIND = 3


@dataclass(frozen=True, slots=True)
class ShownPrecedent:
    kind: Kind
    time: datetime
    text: str


def shown_precedents(found: list[Precedent]) -> list[ShownPrecedent]:
    """The latest of each kind, so that many retries cannot bury a no."""
    return [
        ShownPrecedent(each.kind, each.time, in_words(each))
        for place, each in enumerate(found)
        if sum(later.kind == each.kind for later in found[place:]) <= MOST_OF_A_KIND
    ]


def in_words(each: Precedent) -> str:
    reason = f": “{each.reason}”" if each.reason else "."
    call = call_text(each.tool, each.arguments) if each.tool else ""
    match each.kind:
        case "rejected" if each.question:
            return f"{each.by} declined to answer “{each.question}”{reason}"
        case "rejected":
            return f"{each.by} rejected {call or 'a request'}{reason}"
        case "handed_over":
            how = f"with {call}" if call else f"by asking “{each.question}”"
            return f"Its fallback handed the job on, {how}."
        case "dismissed":
            return f"{each.by} dismissed its failure{reason}"
    return f"{each.by} had the run tried again."
