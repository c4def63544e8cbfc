"""Mermaid flowcharts. Mermaid places the boxes itself, so a mode shows by its head, not a band."""

import re
from collections.abc import Iterator, Sequence

from bt_exec.views.diagram import labels, looks
from bt_exec.views.diagram.looks import MARKS, look_of
from bt_exec.views.diagram.model import Box, Family, Figure, Layer, Status

_BRACKETS = {
    Family.CONDITION: "([ ])",
    Family.CALL: "( )",
    Family.IRREVERSIBLE: "[[ ]]",
    Family.REASONER: "{{ }}",
    Family.PERSON: "[/ \\]",
    Family.WAIT: "( )",
    Family.UPDATE: "[/ /]",
    Family.MONITOR: "[\\ /]",
    Family.REFLEX: "> ]",
    Family.BRANCH: "( )",
    Family.BEHAVIOUR: "( )",
    Family.SIGNAL: "[/ /]",
    Family.WORLD: "[( )]",
}


class Flowchart:
    def __init__(self) -> None:
        self._lines = ["flowchart LR"]
        self._ids: dict[str, str] = {}
        self._classes: dict[str, str] = {}

    def add_box(self, box: Box, status: Status | None = None) -> None:
        look, node = look_of(box), self._id(box.path)
        lines = [" ".join(filter(None, [look.sign, labels.safe(box.name)])), *labels.notes_of(box)]
        lines += ["grafted"] if box.layer is Layer.GRAFT else []
        lines += [f"{MARKS[status].sign} {status.words}"] if status in MARKS else []
        opening, closing = _BRACKETS.get(box.family, "[ ]").split()
        name = f"in_{box.layer}" if box.family is Family.BRANCH else f"is_{box.family}"
        dashes = ",stroke-dasharray:4 3" if "dashed" in look.style else ""
        self._classes[name] = f"fill:{look.fill},stroke:{look.border},color:{look.ink}{dashes}"
        label = "<br>".join(map(escaped, lines))
        self._lines.append(f'  {node}{opening}"{label}"{closing}:::{name}')
        if status is Status.RUNNING:
            self._lines.append(f"  style {node} stroke:{MARKS[status].colour},stroke-width:3px")

    def add_link(self, tail: str, head: str, arrow: str, label: str = "") -> None:
        words = f'|"{escaped(labels.safe(label))}"|' if label else ""
        self._lines.append(f"  {self._id(tail)} {arrow}{words} {self._id(head)}")

    def __str__(self) -> str:
        classes = [f"  classDef {name} {style}" for name, style in self._classes.items()]
        return "\n".join([*self._lines, *classes, f"  classDef default color:{looks.INK}", ""])

    def _id(self, path: str) -> str:
        return self._ids.setdefault(path, f"n{len(self._ids)}")


def flowchart_of(figures: Sequence[Figure]) -> str:
    chart = Flowchart()
    for figure in figures:
        if figure.title:
            path = f"/{figure.root.path}"
            chart.add_box(Box(path, figure.title, "", Family.TREE, (figure.caption,)))
            chart.add_link(path, figure.root.path, "-.-")
        for box in figure.root.walk():
            chart.add_box(box, figure.status_of(box))
        for parent, child in _links(figure.root):
            is_active = figure.status_of(child) is Status.RUNNING
            chart.add_link(parent.path, child.path, "===" if is_active else "---")
    return str(chart)


def escaped(text: str) -> str:
    """Mermaid reads markup, Markdown, icons and mathematics in a label, but not in its entities."""
    return re.sub(r"[!-+\-./:-@\[-`{-~¶°ﬂ]", lambda found: f"#{ord(found[0])};", text) or " "


def _links(root: Box) -> Iterator[tuple[Box, Box]]:
    return ((parent, child) for parent in root.walk() for child in parent.children)
