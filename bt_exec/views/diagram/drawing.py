"""`bt.draw`: finds the trees in what it is given."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import overload

from py_trees.behaviour import Behaviour

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.kernel.build.tree import Tree
from bt_exec.model.errors import DefinitionError, brief, require
from bt_exec.model.unit import Unit
from bt_exec.query.records import Records
from bt_exec.query.rows import Run
from bt_exec.views.diagram import boxes, folding
from bt_exec.views.diagram.history import RunHistory
from bt_exec.views.diagram.model import Box, Family, Figure, Layer
from bt_exec.views.diagram.overview import Overview
from bt_exec.views.diagram.picture import Diagram, Picture
from bt_exec.views.subject import find_run

Names = str | Iterable[str] | None


class UnitDiagram(Diagram):
    """A unit's trees, with its reflexes' responses beneath them."""

    def __init__(self, program: Program, figures: Sequence[Figure], *, legend: bool) -> None:
        super().__init__(figures, legend=legend)
        self._program = program

    @property
    def overview(self) -> Picture:
        """The unit's signals, world, reflexes, trees and tools, and what leads to what."""
        return Overview(self._program)


@overload
def draw(
    subject: Unit,
    name: str | None = None,
    /,
    *,
    fold: Names = None,
    depth: int | None = None,
    legend: bool = True,
) -> UnitDiagram: ...
@overload
def draw(
    subject: Behaviour | Run | Records,
    name: str | None = None,
    /,
    *,
    at: int | None = None,
    fold: Names = None,
    depth: int | None = None,
    legend: bool = True,
) -> Diagram: ...
def draw(
    subject: Unit | Behaviour | Run | Records,
    name: str | None = None,
    /,
    *,
    at: int | None = None,
    fold: Names = None,
    depth: int | None = None,
    legend: bool = True,
) -> Diagram:
    """Draw a unit, its tree `name`, a subtree, a run, or the run `name` of a simulator or store.

    A run is drawn as it is now, or as it was `at` that `seq` of the ledger. `fold` has the names
    or paths of subtrees to fold, and `depth` is how many levels to show beneath the root. With
    neither, a large tree is folded to fit; `fold=()` shows it whole.
    """
    is_run = isinstance(subject, Run | Records)
    require(at is None or is_run, "draw", "at", at, "Only a run has a ledger.")
    require(_is_count(at), "draw", "at", at, "Give the seq of an entry of the ledger.")
    require(isinstance(name, str | None), "draw", "the name", name, "Give it as text.")
    if isinstance(subject, Unit):
        program = program_of(subject)
        return UnitDiagram(program, folded(_trees(program, name), fold, depth), legend=legend)
    if isinstance(subject, Run | Records):
        figure = RunHistory(*find_run(subject, name, "draw")).figure_at(at)
    else:
        require(name is None, "draw", "the name", name, "Only a unit or a store takes one.")
        figure = _subtree(subject)
    return Diagram(folded([figure], fold, depth), legend=legend)


def _is_count(given: object) -> bool:
    return given is None or (type(given) is int and given >= 0)


def _trees(program: Program, name: str | None) -> list[Figure]:
    unit = program.unit
    names = [*unit.trees, *program.reflexes]
    if name is not None and name not in names:
        known = f"It has: {brief(', '.join(names))}." if names else "It has none."
        raise DefinitionError(f"unit {unit.name} has no tree '{brief(name, 80)}'. {known}")
    if not names:
        note = ("declare one with @unit.tree",)
        return [Figure(Box("%empty", "no tree yet", "", Family.BEHAVIOUR, note), unit.name)]
    return [_tree(program, each) for each in names if name in (None, each)]


def _tree(program: Program, name: str) -> Figure:
    if name not in program.reflexes:
        own = program.trees[name]
        start = "one run for each session" if own.is_of_sessions else sketch.start_of(own)
        return Figure(_root(own), name, start)
    tree = program.reflexes[name].response
    closes = program.reflexes[name].declared.closes
    notes = (f"closes {', '.join(closes)}",) if closes else ()
    reflex = Box(f"%reflex {name}", name, "Reflex", Family.REFLEX, notes, Layer.REFLEX)
    caption = "a reflex, and the response that runs each time it fires" if tree else "a reflex"
    return Figure(replace(reflex, children=(_root(tree),) if tree else ()), name, caption)


def _root(tree: Tree) -> Box:
    return boxes.tree_of(sketch.of_sites(tree.sites.values()))


def _subtree(root: object) -> Figure:
    if not isinstance(root, Behaviour):
        advice = "Call it, and draw the tree" if callable(root) else "Give a unit, a node or a run"
        raise DefinitionError(f"cannot draw {brief(repr(root), 80)}. {advice}.")
    return Figure(boxes.tree_of(sketch.of_subtree(root)))


def folded(figures: list[Figure], fold: Names, depth: int | None) -> list[Figure]:
    require(_is_count(depth), "draw", "depth", depth, "Give 0 or more.")
    if fold is None and depth is None:
        return [folding.to_fit(figure) for figure in figures]
    require(isinstance(fold, Iterable | None), "draw", "fold", fold, "Give names or paths.")
    names = [fold] if isinstance(fold, str) else [*map(str, fold or ())]
    figures = folding.by_name(figures, names)
    return figures if depth is None else [folding.by_depth(figure, depth) for figure in figures]
