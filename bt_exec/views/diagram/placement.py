"""Where each box of a tree goes. Graphviz draws them there.

Its own layout may reorder children, whose order is the meaning of a behaviour tree, and grows too
wide to read. Here a tree reads like an outline: children stand to the right of their parent, first
on top, or beneath it where that would be wider than a page. Units are points, and y grows downward.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bt_exec.views.diagram import labels
from bt_exec.views.diagram.looks import LOOKS, MARKS, NOTE_SIZE, TITLE_SIZE
from bt_exec.views.diagram.model import Box, Family, Figure, Layer, Status

WIDEST_ROW = 680
LONGEST_CAPTION = 110
_ACROSS, _DOWN, _INDENT, _PAD, _BETWEEN_FIGURES = 24, 8, 30, 8, 26
_TRUNK = 14

Point = tuple[float, float]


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
    """`line` has the corners of the line from its parent."""

    box: Box
    rect: Rect
    status: Status | None
    parent: Box | None
    line: tuple[Point, ...]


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
    page = Page()
    for figure in figures:
        page.height += _BETWEEN_FIGURES if page.boxes else 0
        _add_heading(page, figure)
        tree = _measure(figure.root)
        page.height = _Placer(page, figure).place(tree, 0, page.height, tree.width, None)
        page.width = max(page.width, tree.width)
    return page


def add_legend(page: Page) -> None:
    """Only of what the page has. A run's has every mark, as a viewer may switch to any."""
    present = {placed.box.family for placed in page.boxes}
    kinds: list[tuple[Family | Status | Layer, str]]
    kinds = [(f, look.meaning) for f, look in LOOKS.items() if f in present and look.meaning]
    if any(box.layer is Layer.GRAFT for box, _ in page.bands):
        kinds.append((Layer.GRAFT, "grafted in this run"))
    is_run = any(placed.status for placed in page.boxes)
    marks = [(status, status.value) for status in MARKS] if is_run else []
    page.height += 14
    width = max(page.width, 460)
    for entries in filter(None, (kinds, marks)):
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


class _Placer:
    def __init__(self, page: Page, figure: Figure) -> None:
        self._page = page
        self._figure = figure

    def place(
        self,
        tree: _Measured,
        left: float,
        top: float,
        right: float,
        parent: tuple[Box, Rect, bool] | None,
    ) -> float:
        """Returns the subtree's bottom. Bands reach to `right`, so that their ends line up."""
        box, (width, height), page = tree.box, tree.size, self._page
        pad, band_at = _PAD if box.layer else 0, len(page.bands)
        rect = Rect(left + pad, top + tree.rise - height / 2, width, height)
        line = _line(*parent[1:], rect) if parent else ()
        page.boxes.append(
            Placed(box, rect, self._figure.status_of(box), parent and parent[0], line)
        )
        bottom = rect.bottom
        if tree.children:
            x = rect.left + _INDENT if tree.hangs else rect.right + _ACROSS
            y = rect.bottom + _DOWN if tree.hangs else rect.middle[1] - tree.children[0].rise
            for child in tree.children:
                y = self.place(child, x, y, right - pad, (box, rect, tree.hangs)) + _DOWN
            bottom = max(bottom, y - _DOWN)
        if box.layer:
            page.bands.insert(band_at, (box, Rect(left, top, right - left, bottom + pad - top)))
        return bottom + pad


def _line(parent: Rect, hangs: bool, child: Rect) -> tuple[Point, ...]:
    end = child.left, child.middle[1]
    if hangs:
        x = parent.left + _TRUNK
        return (x, parent.bottom), (x, end[1]), end
    start, x = (parent.right, parent.middle[1]), parent.right + _ACROSS / 2
    return (start, end) if abs(start[1] - end[1]) < 1 else (start, (x, start[1]), (x, end[1]), end)
