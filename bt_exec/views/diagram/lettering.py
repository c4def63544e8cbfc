"""Sets the lines of text in a picture, so that they fit whichever fonts a machine has.

Each line has a width of its own, worked out from its characters. An SVG is drawn with its reader's
fonts, which nobody here can measure: Graphviz only leaves a gap for the line, and the SVG tells its
reader how wide to set it. A PNG is drawn with this machine's, and a line too large is made smaller.
"""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import graphviz

from bt_exec.views.diagram import labels, looks
from bt_exec.views.diagram.rendering import render

# Between the bold of Helvetica and that of DejaVu Sans, so that neither is much distorted.
_BOLD = 1.14
_LINK = "{http://www.w3.org/1999/xlink}href"
# From the middle of a line down to its baseline, in ems.
_BASELINE = 0.34
# How far a line of a PNG may reach into the padding around it, across and down.
_SLACK = 6, 3


@dataclass(frozen=True)
class Row:
    """A line of text. It is centred, unless it stands at the left of a given `room`."""

    words: str
    size: int
    colour: str
    is_bold: bool = False
    sign: "Row | None" = None
    room: float | None = None

    @property
    def length(self) -> float:
        """Of its words, as Helvetica would set them."""
        return labels.length_of(self.words, self.size) * (_BOLD if self.is_bold else 1)

    @property
    def indent(self) -> float:
        return self.sign.length + 0.35 * self.size if self.sign else 0

    @property
    def extent(self) -> tuple[int, int]:
        width = self.room or (self.indent + self.length) * labels.FALLBACK_FONT
        return max(1, round(width)), self.size + 2


Cell = Callable[[Row], str]
"""Writes a row as a cell of one of Graphviz's HTML labels."""
Source = Callable[[Cell], str]
"""Writes a picture as DOT."""


def label(cell: Cell, rows: Sequence[Row]) -> str:
    cells = "".join(f"<tr>{cell(row)}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="0">{cells}</table>>'


def written(row: Row) -> str:
    sign = _font(replace(row.sign, words=f"{row.sign.words} ")) if row.sign else ""
    place = f' align="left" width="{row.room:.0f}"' if row.room else ""
    return f"<td{place}>{sign}{_font(row)}</td>"


def fitted(source: Source) -> str:
    """DOT in which no row is too large in the font that Graphviz finds here."""
    source(gaps := Gaps())
    set_as = {row: row for row in gaps.rows}
    doubtful = [*set_as]
    # Hinting keeps a width from following its size exactly, so what has shrunk is measured again.
    while doubtful:
        sizes = _measured([set_as[row] for row in doubtful])
        scales = {row: _scale(row, size) for row, size in zip(doubtful, sizes, strict=True)}
        doubtful = [row for row in doubtful if scales[row] < 1 and set_as[row].size > 1]
        set_as |= {row: _shrunk(set_as[row], scales[row]) for row in doubtful}
    return source(lambda row: written(set_as[row]))


class Gaps:
    """A `Cell` that leaves a gap for each row, marked as a link, to be filled in the SVG."""

    def __init__(self) -> None:
        self.rows: list[Row] = []

    def __call__(self, row: Row) -> str:
        self.rows.append(row)
        width, height = row.extent
        mark = f'href="{len(self.rows) - 1}" bgcolor="white"'
        return f'<td {mark} width="{width}" height="{height}"></td>'

    def fill(self, group: Element) -> None:
        group[:] = [each for child in group for each in self._in_place_of(child)]

    def _in_place_of(self, element: Element) -> list[Element]:
        link, gap = element.find("a"), element.find("a/polygon")
        if link is None or gap is None:
            return [element]
        corners = (map(float, corner.split(",")) for corner in gap.attrib["points"].split())
        xs, ys = zip(*corners, strict=True)
        row = self.rows[int(link.attrib[_LINK])]
        left = min(xs) if row.room else (min(xs) + max(xs) - row.indent - row.length) / 2
        baseline = (min(ys) + max(ys)) / 2 + _BASELINE * row.size
        parts = [(row.sign, left), (row, left + row.indent)]
        return [_text(part, x, baseline) for part, x in parts if part and part.words]


def _text(row: Row, left: float, baseline: float) -> Element:
    anchor, x = ("start", left) if row.room else ("middle", left + row.length / 2)
    text = Element("text", {"text-anchor": anchor, "x": f"{x:.1f}", "y": f"{baseline:.1f}"})
    text.attrib |= {"font-size": str(row.size), "fill": row.colour}
    if row.is_bold:
        text.set("font-weight", "bold")
    if len(row.words) > 1:  # A lone sign has room to spare, and keeps its shape.
        text.attrib |= {"textLength": f"{row.length:.1f}", "lengthAdjust": "spacingAndGlyphs"}
    text.text = row.words
    return text


def _font(row: Row) -> str:
    """Graphviz reads backslashes even in HTML labels, and its older parser trips on a bracket."""
    escaped = html.escape(row.words or " ").replace("\\", "\\\\").replace("]", "&#93;")
    words = f"<b>{escaped}</b>" if row.is_bold else escaped
    return f'<font point-size="{row.size}" color="{row.colour}">{words}</font>'


def _measured(rows: Sequence[Row]) -> list[tuple[float, float]]:
    graph = graphviz.Digraph(graph_attr={"layout": "nop2"})
    graph.node_attr.update(fontname=looks.FONT, shape="plain", pos="0,0")
    for number, row in enumerate(rows):
        graph.node(str(number), label(written, [replace(row, room=None)]))
    lines = (line.split() for line in render(graph.source, "plain").splitlines())
    inches = {int(line[1]): line[4:6] for line in lines if line[:1] == [b"node"]}
    return [(72 * float(inches[n][0]), 72 * float(inches[n][1])) for n in range(len(rows))]


def _scale(row: Row, measured: tuple[float, float]) -> float:
    sides = zip(row.extent, _SLACK, measured, strict=True)
    return min((room + slack) / max(taken, 1) for room, slack, taken in sides)


def _shrunk(row: Row, scale: float) -> Row:
    size = max(1, int(row.size * scale))
    return replace(row, size=size, sign=row.sign and replace(row.sign, size=size))
