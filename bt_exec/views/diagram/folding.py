"""Leaves subtrees out of a picture. A folded box says how many it hides."""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches

from bt_exec.model.errors import DefinitionError, brief
from bt_exec.views.diagram.model import Box, Figure, Status

MOST_BOXES = 300


def by_name(figures: Sequence[Figure], names: Collection[str]) -> list[Figure]:
    """Each of `names` is a node's name or its path."""
    parents = [box for figure in figures for box in figure.root.walk() if box.children]
    known = {text for box in parents for text in (box.name, box.path)}
    for name in names:
        if name not in known:
            near = get_close_matches(str(name), known, 1)
            advice = f"Did you mean '{near[0]}'?" if near else "Give a node's name or path."
            raise DefinitionError(f"no subtree to fold is named {brief(repr(name), 80)}. {advice}")
    return [_folded(f, lambda box, _: box.name in names or box.path in names) for f in figures]


def by_depth(figure: Figure, depth: int) -> Figure:
    """Keep `depth` levels beneath the root."""
    return _folded(figure, lambda _, level: level >= depth)


def to_fit(figure: Figure) -> Figure:
    """Open the active path, and then level after level as far as `MOST_BOXES` allows."""
    boxes = list(figure.root.walk())
    if len(boxes) <= MOST_BOXES:
        return figure
    telling = (Status.RUNNING, Status.SUSPENDED, Status.FAILED)
    opened = {box.path for box in boxes if figure.status_of(box) in telling} | {figure.root.path}
    room = MOST_BOXES - 1 - sum(len(box.children) for box in boxes if box.path in opened)
    waiting = deque([figure.root])
    while waiting:
        box = waiting.popleft()
        if box.path not in opened and len(box.children) <= room:
            opened.add(box.path)
            room -= len(box.children)
        waiting += box.children if box.path in opened else ()
    fitted = _folded(figure, lambda box, _: box.path not in opened)
    if (count := sum(1 for _ in fitted.root.walk())) == len(boxes):
        return figure
    note = f"folded to {count:,} of {len(boxes):,} boxes"
    return replace(fitted, caption="; ".join(filter(None, [figure.caption, note])))


def _folded(figure: Figure, folds: Callable[[Box, int], bool]) -> Figure:
    def fold(box: Box, level: int) -> Box:
        if box.children and folds(box, level):
            return replace(box, children=(), folded=sum(1 + b.folded for b in box.walk()) - 1)
        return replace(box, children=tuple(fold(child, level + 1) for child in box.children))

    return replace(figure, root=fold(figure.root, 0))
