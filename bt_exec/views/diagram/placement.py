"""Where each box of a tree goes. Graphviz draws them there.

Its own layout may reorder children, whose order is the meaning of a behaviour tree, and grows too
wide to read. Here a tree reads like an outline: children stand to the right of their parent, first
on top, or beneath it where that would be wider than a page. Units are points, and y grows downward.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bt_exec.views.diagram import labels
from bt_exec.views.diagram.looks import LOOKS, MARKS, NOTE_SIZE, TITLE_SIZE, look_of
from bt_exec.views.diagram.model import Box, Family, Figure, Layer, Status

WIDEST_ROW = 680
LONGEST_CAPTION = 110
_ACROSS, _DOWN, _INDENT, _PAD, _BETWEEN_FIGURES = 24, 8, 30, 8, 26
_TRUNK, BEND = 14, 6
# Of a tapered shape: its side's share of its height, and its slope's share of its width.
_TAPERS = {"hexagon": (0, 0.25), "octagon": (0.41, 0.29)}

Point = tuple[float, float]
Line = tuple[Point, ...]
"""Its corners."""
_Meanings = list[tuple[Family | Status | Layer, str]]


@dataclass(frozen=True)
class Rect:
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2


@dataclass(frozen=True)
class Placed:
    """`line` leads from its parent, and `own_line` is the part that it shares with no elder."""

    box: Box
    rect: Rect
    status: Status | None
    parent: Box | None
    line: Line
    own_line: Line


@dataclass(frozen=True)
class Text:
    words: str
    rect: Rect
    size: int


@dataclass(frozen=True)
class Key:
    """An entry of the legend: a small sample, before the text that explains it."""

    of: Family | Status | Layer
    rect: Rect


@dataclass
class Page:
    width: float = 0
    height: float = 0
    boxes: list[Placed] = field(default_factory=list)
    bands: list[tuple[Box, Rect]] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)


@dataclass(frozen=True)
class _Measured:
    """`width` is that of the whole subtree. `rise` is from its top to the middle of its root."""

    box: Box
    size: tuple[int, int]
    children: list["_Measured"]
    hangs: bool
    width: float
    rise: float


def place(figures: Sequence[Figure]) -> Page:
    return place_rows([figure] for figure in figures)


def place_rows(rows: Iterable[Sequence[Figure]]) -> Page:
    """The figures of a row stand side by side, under the heading of the first."""
    page = Page()
    for row in rows:
        page.height += _BETWEEN_FIGURES if page.boxes else 0
        _add_heading(page, row[0])
        left, top = 0.0, page.height
        for figure in row:
            tree = _measure(figure.root)
            bottom = _Placer(page, figure).place(tree, left, top, left + tree.width, None)
            page.width, page.height = max(page.width, left + tree.width), max(page.height, bottom)
            left += tree.width + _BETWEEN_FIGURES
    return page


def add_legend(page: Page) -> None:
    """Only of what the page has. A run's has every mark, as a viewer may switch to any."""
    present = {placed.box.family for placed in page.boxes}
    kinds: _Meanings = [(f, k.meaning) for f, k in LOOKS.items() if f in present and k.meaning]
    if any(box.layer is Layer.GRAFT for box, _ in page.bands):
        kinds.append((Layer.GRAFT, "grafted in this run"))
    is_run = any(placed.status for placed in page.boxes)
    marks: _Meanings = [(status, status.words) for status in MARKS] if is_run else []
    page.height += 14
    width = max(page.width, 550 if is_run else 460)
    for entries in (kinds, marks):
        left = width
        for of, words in entries:
            sample = 16 if isinstance(of, Status) else 26
            text = labels.width_of(words, NOTE_SIZE) + 4
            if left + sample + 4 + text > width:
                left, page.height = 0, page.height + 24
            top = page.height - 16
            page.keys.append(Key(of, Rect(left, top, sample, 16)))
            page.texts.append(Text(words, Rect(left + sample + 5, top, text, 16), NOTE_SIZE))
            left += sample + text + 16
            page.width = max(page.width, left - 11)


def _add_heading(page: Page, figure: Figure) -> None:
    caption = labels.wrapped(labels.safe(figure.caption, 3 * LONGEST_CAPTION), LONGEST_CAPTION)
    lines = [(labels.safe(figure.title), TITLE_SIZE), *((line, NOTE_SIZE + 1) for line in caption)]
    for words, size in lines:
        if words:
            rect = Rect(0, page.height, labels.width_of(words, size) * 1.12 + 4, size + 5)
            page.texts.append(Text(words, rect, size))
            page.width, page.height = max(page.width, rect.right), rect.bottom
    page.height += 10 if figure.title or figure.caption else 0


def _measure(box: Box) -> _Measured:
    size, children = labels.size_of(box), [_measure(child) for child in box.children]
    pad, widest = _PAD if box.layer else 0, max((child.width for child in children), default=0)
    beside = size[0] + _ACROSS + widest if children else size[0]
    hangs = bool(children) and (beside > WIDEST_ROW or any(child.hangs for child in children))
    width = max(size[0], _INDENT + widest) if hangs else beside
    rise = max(size[1] / 2, children[0].rise if children and not hangs else 0)
    return _Measured(box, size, children, hangs, width + 2 * pad, rise + pad)


@dataclass
class _Fork:
    """Where the lines to a box's children part. `reached` is how far down they have come."""

    parent: Box
    stem: Line
    reached: float | None = None

    def lines_to(self, child: Rect) -> tuple[Line, Line]:
        """The whole line, and the part of it that no earlier sibling's line covers."""
        x, end = self.stem[-1][0], (child.left, child.middle[1])
        is_level = abs(self.stem[0][1] - end[1]) < 1
        whole = (self.stem[0], end) if is_level else (*self.stem, (x, end[1]), end)
        own = whole if self.reached is None else ((x, self.reached), (x, end[1]), end)
        self.reached = end[1] if is_level else end[1] - BEND
        return whole, own


class _Placer:
    def __init__(self, page: Page, figure: Figure) -> None:
        self._page = page
        self._figure = figure

    def place(
        self, tree: _Measured, left: float, top: float, right: float, fork: _Fork | None
    ) -> float:
        """Returns the subtree's bottom. Bands reach to `right`, so that their ends line up."""
        box, (width, height), page = tree.box, tree.size, self._page
        pad, band_at = _PAD if box.layer else 0, len(page.bands)
        rect = Rect(left + pad, top + tree.rise - height / 2, width, height)
        lines = fork.lines_to(rect) if fork else ((), ())
        status = self._figure.status_of(box)
        page.boxes.append(Placed(box, rect, status, fork.parent if fork else None, *lines))
        bottom = rect.bottom
        if tree.children:
            x = rect.left + _INDENT if tree.hangs else rect.right + _ACROSS
            y = rect.bottom + _DOWN if tree.hangs else rect.middle[1] - tree.children[0].rise
            fork = _Fork(box, _stem(tree, rect))
            for child in tree.children:
                y = self.place(child, x, y, right - pad, fork) + _DOWN
            bottom = max(bottom, y - _DOWN)
        if box.layer:
            page.bands.insert(band_at, (box, Rect(left, top, right - left, bottom + pad - top)))
        return bottom + pad


def _stem(tree: _Measured, rect: Rect) -> Line:
    y = rect.middle[1]
    if not tree.hangs:
        return (rect.right, y), (rect.right + _ACROSS / 2, y)
    side, run = _TAPERS.get(look_of(tree.box).shape, (1, 1))
    share = min(1, side + (1 - side) * _TRUNK / (run * rect.width))
    return ((rect.left + _TRUNK, y + share * rect.height / 2),)
