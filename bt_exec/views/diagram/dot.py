"""A page as DOT, with every position fixed."""

from dataclasses import replace
from itertools import pairwise

import graphviz

from bt_exec.views.diagram import labels, looks
from bt_exec.views.diagram.lettering import Cell, Row, label
from bt_exec.views.diagram.looks import BANDS, LOOKS, MARK_RADIUS, MARKS, Look, faded
from bt_exec.views.diagram.model import Box, Family, Layer, Status
from bt_exec.views.diagram.placement import BEND, Key, Line, Page, Placed, Point, Rect, Text

Attributes = dict[str, str]


def source_of(page: Page, cell: Cell) -> str:
    graph = new_graph(layout="nop2", notranslate="true", outputorder="edgesfirst")
    graph.node_attr.update(fixedsize="shape", margin="0")
    graph.edge_attr.update(dir="none")
    for box, rect in page.bands:
        assert box.layer is not None
        corners = f"{_point((rect.left, rect.bottom))},{_point((rect.right, rect.top))}"
        with graph.subgraph(name=f"cluster_{box.id}") as band:
            band.attr(id=f"{box.id}-band", bb=corners, **_band(box.layer))
            band.node(box.id)
    for placed in page.boxes:
        _add_box(graph, placed, cell)
    for placed in page.boxes:
        if placed.status in MARKS:
            _add_status(graph, placed, placed.status, cell)
    for number, text in enumerate(page.texts):
        words = label(cell, [_row(text)])
        graph.node(f"text{number}", words, shape="none", **_at(text.rect), **_class("text"))
    for number, key in enumerate(page.keys):
        graph.node(f"key{number}", **_sample(key, cell), **_class("key"))
    for number, (x, y) in enumerate([(0, 0), (page.width, page.height)]):
        graph.node(f"corner{number}", "", style="invis", **_at(Rect(x, y, 1, 1)))
    return str(graph.source)


def new_graph(**attributes: str) -> graphviz.Digraph:
    font = {"fontname": looks.FONT, "fontsize": str(looks.NAME_SIZE)}
    whole = {"bgcolor": "white", "pad": "0.2", **font, **attributes}
    return graphviz.Digraph("bt_exec", graph_attr=whole, node_attr=font, edge_attr=font)


def drawn(box: Box, look: Look, cell: Cell) -> Attributes:
    """The label and the looks of a box."""
    first, *rest = (Row(line, looks.NAME_SIZE, look.ink) for line in labels.name_lines(box))
    if look.sign:
        first = replace(first, sign=Row(look.sign, looks.NAME_SIZE, look.border, is_bold=True))
    notes = [Row(line, looks.NOTE_SIZE, look.faint_ink) for line in labels.note_lines(box)]
    shape = {"shape": "box3d", "style": "filled"} if box.folded else {}
    return {"label": label(cell, [first, *rest, *notes]), **outline(look), **shape}


def outline(look: Look) -> Attributes:
    colours = {"fillcolor": look.fill, "color": look.border}
    return {
        "shape": look.shape,
        "style": f"filled,{look.style}",
        "penwidth": f"{look.pen}",
        **colours,
    }


def mark_at(rect: Rect) -> Point:
    return rect.right - 2, rect.top + 2


def _add_box(graph: graphviz.Digraph, placed: Placed, cell: Cell) -> None:
    box, look = placed.box, looks.look_of(placed.box)
    if placed.status in (Status.IDLE, Status.ABSENT):
        colours = ("fill", "border", "ink", "faint_ink")
        look = replace(look, **{name: faded(getattr(look, name)) for name in colours})  # type: ignore[arg-type]
    elif placed.status is Status.RUNNING:
        look = replace(look, border=MARKS[Status.RUNNING].colour, pen=looks.ACTIVE_PEN)
    graph.node(box.id, id=box.id, **drawn(box, look, cell), **_at(placed.rect))
    if placed.parent:
        line = _line(placed.own_line, looks.LINE, 1.2)
        graph.edge(placed.parent.id, box.id, id=f"{box.id}-edge", **line)


def _add_status(graph: graphviz.Digraph, placed: Placed, status: Status, cell: Cell) -> None:
    mark = f"{placed.box.id}_mark"
    graph.node(mark, **_mark(status, mark_at(placed.rect), cell))
    if status is Status.RUNNING and placed.parent:
        # Lines are drawn in the order of their tails, so this one lies over its siblings'.
        graph.edge(
            mark, placed.box.id, **_line(placed.line, MARKS[status].colour, looks.ACTIVE_PEN)
        )


def _line(corners: Line, colour: str, pen: float) -> Attributes:
    spline = " ".join(map(_point, spline_along(corners)))
    return {"pos": spline, "color": colour, "penwidth": f"{pen}"}


def spline_along(corners: Line) -> list[Point]:
    """The control points of a spline along the corners, with the last of them rounded."""
    if len(corners) == 2:
        return [corners[0], *corners, corners[1]]
    *before, (x, y), end = corners
    bend = min(BEND, y - before[-1][1])
    points = [corners[0]]
    for start, stop in pairwise([*before, (x, y - bend)]):
        points += [start, stop, stop]
    return [*points, (x, y), (x, y), (x + BEND, y), (x + BEND, y), end, end]


def _band(layer: Layer) -> Attributes:
    band = BANDS[layer]
    return {"style": f"filled,rounded,{band.style}", "fillcolor": band.fill, "color": band.border}


def _mark(status: Status, middle: Point, cell: Cell) -> Attributes:
    mark, (x, y) = MARKS[status], middle
    rect = Rect(x - MARK_RADIUS, y - MARK_RADIUS, 2 * MARK_RADIUS, 2 * MARK_RADIUS)
    look = Look("", mark.colour, "#ffffff", "circle", "solid")
    return {"label": label(cell, [Row(mark.sign, 10, "#ffffff")]), **outline(look), **_at(rect)}


def _sample(key: Key, cell: Cell) -> Attributes:
    if isinstance(key.of, Status):
        return _mark(key.of, key.rect.middle, cell)
    if isinstance(key.of, Family):
        look = LOOKS[key.of]
        sign = Row(look.sign, looks.NOTE_SIZE, look.border, is_bold=True)
        return {"label": label(cell, [sign]), **outline(look), **_at(key.rect)}
    return {"label": "", "shape": "box", **_band(key.of), **_at(key.rect)}


def _row(text: Text) -> Row:
    is_title = text.size == looks.TITLE_SIZE
    colour = looks.INK if is_title else looks.FAINT_INK
    return Row(text.words, text.size, colour, is_bold=is_title, room=text.rect.width)


def _at(rect: Rect) -> Attributes:
    size = {"width": f"{rect.width / 72:.3f}", "height": f"{rect.height / 72:.3f}"}
    return {"pos": _point(rect.middle), **size}


def _point(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"


def _class(name: str) -> Attributes:
    return {"class": name}
