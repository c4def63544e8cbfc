"""Breaks a tall tree into columns, for a picture that is seen whole and cannot be scrolled."""

from dataclasses import replace

from bt_exec.views.diagram.model import Box, Figure
from bt_exec.views.diagram.placement import place

TALLEST_COLUMN = 2_000
_WIDTH_TO_HEIGHT = 1.5
_LEAST_PIECES_A_COLUMN = 5


def columns_of(figure: Figure) -> list[Figure]:
    """Each column repeats the boxes that lead to its part of the tree, as `continued`."""
    page = place([figure])
    count = round((_WIDTH_TO_HEIGHT * page.height / page.width) ** 0.5)
    if page.height <= TALLEST_COLUMN or count < 2:
        return [figure]
    height, rects = page.height / count, {each.box.path: each.rect for each in page.boxes}
    statuses = dict(figure.statuses or {})

    def parts_of(box: Box) -> dict[int, Box]:
        """By column. A small subtree is kept whole."""
        top, bottom = rects[box.path].top, max(rects[each.path].bottom for each in box.walk())
        if not box.children or bottom - top <= height / _LEAST_PIECES_A_COLUMN:
            return {int((top + bottom) / 2 / height): box}
        children: dict[int, list[Box]] = {}
        for child in box.children:
            for column, part in parts_of(child).items():
                children.setdefault(column, []).append(part)
        parts = {column: replace(box, children=tuple(of)) for column, of in children.items()}
        for column in [*parts][1:]:
            path = f"{box.path}/%continued {column}"
            parts[column] = replace(parts[column], path=path, notes=("continued",))
            statuses.update({path: statuses[box.path]} if box.path in statuses else {})
        return parts

    roots = parts_of(figure.root).values()
    shown = None if figure.statuses is None else statuses
    return [replace(figure, root=root, statuses=shown) for root in roots]
