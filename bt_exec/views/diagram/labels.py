"""The lines of text in a box, and how much room they need."""

import textwrap
import unicodedata

from bt_exec.model.errors import brief
from bt_exec.views.diagram.looks import NAME_SIZE, NOTE_SIZE, look_of
from bt_exec.views.diagram.model import Box
from bt_exec.views.text import printable

LONGEST_TEXT = 120
LONGEST_LINE = 44
MOST_NOTES = 6

# Helvetica's widths in ems, to the nearest class. Its stand-ins on each system share them.
_EMS = {
    **dict.fromkeys("ijl'|", 0.23),
    **dict.fromkeys(" ft.,:;!/\\I[]", 0.28),
    **dict.fromkeys('r()-"{}*', 0.34),
    **dict.fromkeys("cksvxyzJ", 0.5),
    **dict.fromkeys("mM%", 0.84),
    **dict.fromkeys("W@…—", 1.0),
    "w": 0.72,
}
# A bare Linux has none of them, and falls back on DejaVu Sans, which is this much wider.
FALLBACK_FONT = 1.13
# The width of each shape for a text's width, as a factor and an addition.
_ROOM = {"ellipse": (1.1, 22), "hexagon": (1.22, 24), "octagon": (1.14, 26), "component": (1, 26)}


def safe(text: str, limit: int = LONGEST_TEXT) -> str:
    """Bounded, on one line, and with nothing that XML or a terminal would refuse or obey."""
    return printable(brief(text, limit))


def name_lines(box: Box) -> list[str]:
    return wrapped(safe(box.name))


def note_lines(box: Box) -> list[str]:
    return [line for note in notes_of(box) for line in wrapped(note)]


def notes_of(box: Box) -> list[str]:
    folded = [f"+ {box.folded:,} folded"] if box.folded else []
    return [safe(note) for note in box.notes[:MOST_NOTES] if note] + folded


def wrapped(text: str, width: int = LONGEST_LINE) -> list[str]:
    return [text] if len(text) <= width else textwrap.wrap(text, width) or [" "]


def length_of(text: str, size: float) -> float:
    return size * sum(map(_ems, unicodedata.normalize("NFC", text)))


def width_of(text: str, size: float) -> float:
    """With room for a wider font."""
    return FALLBACK_FONT * length_of(text, size)


def size_of(box: Box) -> tuple[int, int]:
    look, names, notes = look_of(box), name_lines(box), note_lines(box)
    sign = NAME_SIZE + 3 if look.sign else 0
    widths = [width_of(line, NAME_SIZE) + sign for line in names]
    widths += [width_of(line, NOTE_SIZE) for line in notes]
    factor, extra = _ROOM.get(look.shape, (1, 18))
    height = 12 + 15 * len(names) + 13 * len(notes)
    is_tapered = look.shape in ("ellipse", "hexagon", "octagon")
    height += 3 * (len(names) + len(notes) - 1) if is_tapered else 0
    height += 12 if look.shape == "cylinder" else 0
    return max(44, round(max(widths) * factor + extra)), height


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    letter = unicodedata.normalize("NFD", character)[0]  # Without its accents.
    kind = unicodedata.category(letter)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if kind in ("So", "Sm") and not letter.isascii():
        return 0.85
    return _EMS.get(letter, 0.7 if letter.isupper() else 0.56)
