"""Graphviz's SVG, made fit for a page: one CSS class on a box's group shows its status."""

from dataclasses import replace
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bt_exec.views.diagram import dot, labels, looks
from bt_exec.views.diagram.lettering import Gaps, Source
from bt_exec.views.diagram.looks import MARK_RADIUS, MARKS
from bt_exec.views.diagram.model import Status
from bt_exec.views.diagram.placement import Page, Placed
from bt_exec.views.diagram.rendering import render

_NAMESPACE = "http://www.w3.org/2000/svg"
_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_ACTIVE = f"stroke:{MARKS[Status.RUNNING].colour};stroke-width:{looks.ACTIVE_PEN}px"
_SPACES_KEPT = ".bt-diagram text{white-space:pre}"
STYLESHEET = "".join(
    [
        _SPACES_KEPT,
        ".bt-diagram .mark,.bt-diagram .mark text,.bt-diagram .lit{display:none}",
        ".bt-diagram .node.idle{opacity:" + f"{looks.IDLE_OPACITY}}}",
        ".bt-diagram .node.absent{opacity:.12}",
        ".bt-diagram .node.running .lit{display:inline;fill:none;" + _ACTIVE + "}",
        ".bt-diagram .node.running .shape{" + _ACTIVE + "}",
        *(
            f".bt-diagram .node.{status} .mark{{display:inline;fill:{mark.colour}}}"
            f".bt-diagram .node.{status} .mark .if-{status}{{display:inline}}"
            for status, mark in MARKS.items()
        ),
    ]
)


def svg_of(page: Page) -> Element:
    """It has no style of its own, which a page's Content-Security-Policy might refuse."""
    plain = replace(page, boxes=[replace(placed, status=None) for placed in page.boxes])
    root = tidied(partial(dot.source_of, plain))
    groups = {group.get("id"): group for group in root.iter("g")}
    for placed in page.boxes:
        box = placed.box
        group = groups[box.id]
        group.set("data-path", labels.safe(box.path, 10_000))
        group.set("class", f"node {placed.status or ''}".strip())
        group.insert(0, title := Element("title"))
        title.text = labels.safe(f"{box.kind} at {box.path}", 1_000)
        if placed.status:
            _make_switchable(group, placed)
    return root


def tidied(source: Source) -> Element:
    """Rendered, with a point as a pixel, and without the tooltips that give DOT's own names."""
    root = ElementTree.fromstring(render(source(gaps := Gaps()), "svg"))
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
    for group in [*root.iter("g")]:
        gaps.fill(group)
        group[:] = [child for child in group if child.tag != "title"]
    for side in ("width", "height"):
        root.set(side, root.attrib[side].removesuffix("pt"))
    root.attrib |= {"xmlns": _NAMESPACE, "class": "bt-diagram", "font-family": _FONTS}
    return root


def as_text(root: Element) -> str:
    return ElementTree.tostring(root, encoding="unicode")


def standalone(root: Element) -> str:
    is_run = root.find(".//g[@class='mark']") is not None
    SubElement(root, "style").text = STYLESHEET if is_run else _SPACES_KEPT
    return as_text(root)


def stacked(pictures: list[str]) -> str:
    """Several SVGs as one, each beneath the last."""
    whole, width, height = Element("svg", xmlns=_NAMESPACE), 0.0, 0.0
    SubElement(whole, "rect", width="100%", height="100%", fill="white")
    for picture in pictures:
        part = ElementTree.fromstring(picture.replace(f' xmlns="{_NAMESPACE}"', "", 1))
        part.set("y", f"{height:g}")
        whole.append(part)
        width = max(width, float(part.attrib["width"]))
        height += float(part.attrib["height"])
    whole.attrib |= {"width": f"{width:g}", "height": f"{height:g}"}
    whole.set("viewBox", f"0 0 {width:g} {height:g}")
    return as_text(whole)


def _make_switchable(group: Element, placed: Placed) -> None:
    """Add, hidden, all that any status shows: the lit line from its parent, and each mark."""
    for shape in group:
        if shape.tag in ("path", "polygon", "ellipse", "polyline"):
            shape.set("class", "shape")
    if placed.line:
        start, *rest = (f"{x:g},{y:g}" for x, y in dot.spline_along(placed.line))
        group.insert(1, Element("path", {"class": "lit", "d": f"M{start}C{' '.join(rest)}"}))
    x, y = dot.mark_at(placed.rect)
    mark = SubElement(group, "g", {"class": "mark", "transform": f"translate({x:g} {y:g})"})
    mark.attrib |= {"font-size": "10", "text-anchor": "middle"}
    SubElement(mark, "circle", r=str(MARK_RADIUS), stroke="white")
    for status, each in MARKS.items():
        sign = SubElement(mark, "text", {"class": f"if-{status}", "y": "3.5", "fill": "white"})
        sign.text = each.sign
