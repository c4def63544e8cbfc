"""Which subsets of the unsettled calls a check must be tried on (law 13).

A `changes` function is a black box, so each is first tried alone, after all the others, and after
those that raise, lower or set each value that it reads. That shows its moves. Calls that move
nothing which the check reads are left out, and `extremes.py` chooses among the rest. But if a
call's moves depend on what it finds, every world that can come about is tried.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from bt_exec.kernel.safety.extremes import MOST_WORLDS, Crowded, Mover, Subset, extremes, table_of
from bt_exec.kernel.safety.moves import Move, Path, Sight, moves_in, steady_moves
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.state.world import World, WorldSchema

Writes = dict[str, str | None]
Ways = tuple[tuple[Path, int], ...]


class Change(NamedTuple):
    tool: str
    apply: Callable[[World], None]


class Trial(NamedTuple):
    """One call's change, made in the world that the calls `after` have left."""

    after: Subset
    reads: set[str]
    cells: dict[str, Sight]


class Unsettled:
    """`changes` are in the order in which they would be made, with the proposed call's last."""

    def __init__(self, schema: WorldSchema, view: View, changes: Sequence[Change]) -> None:
        self._schema = schema
        self._view = view
        self._changes = changes
        self._others = range(len(changes) - 1)
        self._trials: list[list[Trial]] = [[] for _ in changes]
        self._moves: dict[int, dict[str, dict[Path, Move] | None]] = {}
        self._users: dict[str, set[int]] = defaultdict(set)
        self._failures: dict[int, Subset] = {}
        """For each call whose function has raised, a subset in which it does."""
        self._probe()

    def subsets(self, reads: set[str], named: set[str]) -> list[Subset]:
        """For a check that `reads` these cells and tables, and asks for the `named` rows by key."""
        found: list[Subset] = []
        if not [*self._unsteady_in(reads)]:
            named = named.union(self._moves_of(len(self._others)))
            # Many subsets may still come to few worlds.
            with suppress(Crowded):
                found = extremes(self._bearing_on(reads), named)
        found = found or self._every_world(reads)
        return [*self._failures.values(), *found]

    def are_steady(self, reads: set[str]) -> bool:
        """Whether each moves these cells in the same way, whatever it finds."""
        return next(self._unsteady_in(reads), None) is None

    def proposed_cells(self) -> set[str]:
        return {*self._moves_of(len(self._others))}

    def setters_first(self) -> Subset | None:
        """An order for all the changes, if some set a value that others add to."""
        moves = [
            [
                (cell, path, move.sign)
                for cell, its in self._moves_of(index).items()
                for path, move in (its or {}).items()
            ]
            for index in range(len(self._changes))
        ]
        added_to = {(cell, path) for its in moves for cell, path, sign in its if sign}
        cells = {cell for cell, _ in added_to}
        sets = [
            any(
                not sign and cell in cells and ((cell, path) in added_to or not path)
                for cell, path, sign in its
            )
            for its in moves
        ]
        return (
            tuple(sorted(range(len(sets)), key=lambda index: not sets[index]))
            if any(sets)
            else None
        )

    def are_independent(self) -> bool:
        """Whether none changes what another uses, so that their order cannot matter."""
        changers: dict[str, set[int]] = defaultdict(set)
        for index in range(len(self._changes)):
            for cell in self._moves_of(index):
                changers[cell].add(index)
                changers[table_of(cell)].add(index)
        return all(
            changers[key] <= {index}
            for index, trials in enumerate(self._trials)
            for trial in trials
            for key in chain(trial.reads, trial.cells)
        )

    # Finding each call's moves

    def _probe(self) -> None:
        tried: set[Subset] = set()
        untried = [(), tuple(self._others)]
        while untried:
            tried.update(untried)
            if len(tried) > MOST_WORLDS:
                raise Crowded
            for subset in untried:
                self._try_each_after(set(subset))
            untried = sorted({*self._telling_subsets()} - tried)

    def _try_each_after(self, chosen: set[int]) -> None:
        writes: Writes = {}
        made: Subset = ()
        for index in range(len(self._changes)):
            if (trial := self._try(index, made, writes)) and index in chosen:
                writes, made = self._written(writes, trial), (*made, index)

    def _telling_subsets(self) -> Iterator[Subset]:
        """Those that take a value which some later call reads to each of its extremes."""
        last_reader = {
            key: index
            for index, trials in enumerate(self._trials)
            for trial in trials
            for key in trial.reads
        }
        movers: dict[tuple[str, Path, int], dict[int, None]] = defaultdict(dict)
        for index in self._others:
            for cell, steady in self._moves_of(index).items():
                if max(last_reader.get(key, 0) for key in (cell, table_of(cell))) <= index:
                    continue
                # One trial for each way in which it has been seen to go.
                ways: dict[Ways, Subset] = {} if steady is None else {_ways(steady): ()}
                for trial in self._trials[index] if steady is None else ():
                    ways.setdefault(_ways(moves_in(trial.cells.get(cell, ("", "")))), trial.after)
                for way, after in ways.items():
                    if way and (steady is None or not all(sign for _, sign in way)):
                        yield (*after, index)
                    for path, sign in way:
                        if sign:
                            movers[cell, path, sign][index] = None
        yield from map(tuple, movers.values())

    def _try(self, index: int, after: Subset, writes: Writes) -> Trial | None:
        trials = self._trials[index]
        alone = trials[0] if trials and not trials[0].after else None
        if alone and writes.keys().isdisjoint(chain(alone.reads, alone.cells)):
            return alone
        view = Overlay(self._view)
        view.apply(writes)
        world = World(self._schema, view, writable=True)
        try:
            self._changes[index].apply(world)
        except Exception:
            self._failures.setdefault(index, (*after, index) if index in self._others else after)
            return None
        cells = {key: (view.get(key), world.text_of(key)) for key in world.cells}
        trials.append(Trial(after, world.reads, cells))
        self._moves.pop(index, None)
        for cell in cells:
            if index not in self._users[cell]:
                for user in self._users[cell] if len(self._users[cell]) == 1 else ():
                    self._moves.pop(user, None)
                self._users[cell].add(index)
        return trials[-1]

    def _written(self, writes: Writes, trial: Trial) -> Writes:
        writes = dict(writes)
        for cell, (before, after) in trial.cells.items():
            if before != after:
                writes[cell] = after
                if (table := table_of(cell)) != cell:
                    size = int(writes.get(table) or self._view.get(table) or 0)
                    writes[table] = str(size + (before is None) - (after is None))
        return writes

    def _moves_of(self, index: int) -> dict[str, dict[Path, Move] | None]:
        """For each cell that it may change. None if how it does depends on what it finds."""
        if index not in self._moves:
            trials, found = self._trials[index], dict[str, dict[Path, Move] | None]()
            for cell in dict.fromkeys(cell for trial in trials for cell in trial.cells):
                sights = {trial.cells.get(cell): None for trial in trials}
                seen = [sight for sight in sights if sight]
                is_blind = not any(cell in trial.reads for trial in trials)
                if not is_blind and all(before == after for before, after in seen):
                    continue
                if None in sights:
                    found[cell] = None
                elif (
                    is_blind
                    and len({after for _, after in seen}) == 1
                    and len(self._users[cell]) > 1
                ):
                    found[cell] = {(): Move(None)}
                else:
                    found[cell] = steady_moves(seen)
            self._moves[index] = found
        return self._moves[index]

    # Choosing subsets

    def _unsteady_in(self, reads: set[str]) -> Iterator[int]:
        for index in range(len(self._changes)):
            moves = self._moves_of(index)
            if any(steady is None and _is_in(cell, reads) for cell, steady in moves.items()):
                yield index

    def _every_world(self, reads: set[str]) -> list[Subset]:
        """A subset for each world that differs in what the check, or a call it rests on, reads."""
        found: list[Subset] | None = None
        while True:
            rested_on = (t.reads for i in self._unsteady_in(reads) for t in self._trials[i])
            if (wider := reads.union(*rested_on)) != reads:
                reads, found = wider, None
            elif found is None:
                found = self._distinct_worlds(reads)
            else:
                return found

    def _distinct_worlds(self, reads: set[str]) -> list[Subset]:
        worlds: dict[frozenset[object], tuple[Subset, Writes]] = {frozenset(): ((), {})}
        for index in self._others:
            for subset, before in [*worlds.values()]:
                if trial := self._try(index, subset, before):
                    writes = self._written(before, trial)
                    seen = frozenset(row for row in writes.items() if _is_in(row[0], reads))
                    worlds.setdefault(seen, ((*subset, index), writes))
            if len(worlds) > MOST_WORLDS:
                raise Crowded
        for subset, writes in worlds.values():
            self._try(len(self._others), subset, writes)
        return [subset for subset, _ in worlds.values()]

    def _bearing_on(self, reads: set[str]) -> list[Mover]:
        movers = []
        for index in self._others:
            moves = {
                (cell, path): move
                for cell, steady in self._moves_of(index).items()
                if steady and _is_in(cell, reads)
                for path, move in steady.items()
            }
            if moves:
                movers.append(Mover(index, self._changes[index].tool, moves))
        return movers


def _ways(moves: dict[Path, Move]) -> Ways:
    return tuple((path, move.sign) for path, move in moves.items())


def _is_in(cell: str, reads: set[str]) -> bool:
    return cell in reads or table_of(cell) in reads
