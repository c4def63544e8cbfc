"""A tree as lines of text. Words say what shapes say in a picture."""

from collections.abc import Iterator

from bt_exec.views.diagram import labels
from bt_exec.views.diagram.looks import LOOKS, MARKS
from bt_exec.views.diagram.model import Box, Family, Figure, Layer

_SAID_IN_WORDS = (
    *(Family.CONDITION, Family.CALL, Family.REASONER, Family.PERSON),
    *(Family.WAIT, Family.UPDATE, Family.REFLEX),
)


def text_of(figure: Figure) -> str:
    heading = ": ".join(labels.safe(part, 400) for part in (figure.title, figure.caption) if part)
    return "\n".join(filter(None, [heading, *_lines(figure, figure.root, "", "")]))


def described(box: Box) -> str:
    sign, name = LOOKS[box.family].sign, labels.safe(box.name)
    notes = [box.family.value] if box.family in _SAID_IN_WORDS and name != box.family else []
    notes += ["grafted"] if box.layer is Layer.GRAFT else []
    notes += [note for note in labels.notes_of(box) if note not in notes]
    return (f"{sign} " if sign else "") + name + (f"  ({'; '.join(notes)})" if notes else "")


def _lines(figure: Figure, box: Box, lead: str, indent: str) -> Iterator[str]:
    status = figure.status_of(box)
    mark = f"  {MARKS[status].sign} {status.words}" if status in MARKS else ""
    yield lead + described(box) + mark
    for position, child in enumerate(box.children, 1):
        fork, trunk = ("└─ ", "   ") if position == len(box.children) else ("├─ ", "│  ")
        yield from _lines(figure, child, indent + fork, indent + trunk)
