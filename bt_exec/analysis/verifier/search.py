"""Breadth first, so that the first path to a broken property is a shortest one.

A *visit* is a state together with how much of each bound the path to it has used. A visit is left
out if an earlier one came to the same state with no more of any bound used.
"""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.moves import Cost, Move
from bt_exec.analysis.verifier.space import Space

Path = list[tuple[Move, int]]
"""Each move, with the state that it leads to."""


@dataclass(frozen=True)
class Finding:
    broken: Broken
    path: Path
    run: str = ""


class Search:
    def __init__(self, space: Space, *, may_crash: bool = True) -> None:
        self.space = space
        self.states: list[int] = []
        self.transitions = self.depth = self.explored = 0
        self.has_an_end = False
        """Some path has come to a state in which nothing more is to come."""
        self.leaves_runs_going = False
        """Some path has met the horizon with a run that could yet turn out to be stuck."""
        self._numbers: dict[int, int] = {}
        self._covered: list[int] = []
        """For each state, a bit for each use of the bounds that needs no visit any more."""
        self._owes: list[int | None] = []
        """For each explored state, a bit for each run that may be stuck in it."""
        self._free: list[tuple[int, ...]] = []
        self._visits, self._uses, self._parents = array("l"), array("l"), array("l")

        examples = space.setting.examples
        bounds: tuple[int, ...] = (
            0,
            examples.faults,
            examples.crashes * may_crash,
            examples.interventions,
        )
        bounds += (examples.repeats if examples._calls else 0,)
        uses = [*product(*(range(bound + 1) for bound in bounds))]
        numbers = {use: number for number, use in enumerate(uses)}
        self._allowed = [
            (True, *(n < most for n, most in zip(use[1:], bounds[1:], strict=True)), True)
            for use in uses
        ]
        self._next = [
            [
                numbers.get(tuple(n + (0 < cost == c) for c, n in enumerate(use)), -1)
                for cost in Cost
            ]
            for use in uses
        ]
        self._covers = [0] * len(uses)
        for number in reversed(range(len(uses))):
            self._covers[number] = 1 << number
            for more in self._next[number][1:]:
                self._covers[number] |= self._covers[more] if more >= 0 else 0

    @property
    def waiting(self) -> int:
        return len(self._visits) - self.explored

    def run(self, go_on: Callable[[], bool]) -> Finding | None:
        """Until a property breaks, no visit is waiting, or `go_on` says no."""
        space, states, numbers, covered = self.space, self.states, self._numbers, self._covered
        visits, uses, parents, covers = self._visits, self._uses, self._parents, self._covers
        first, broken = space.first()
        self._add(first)
        covered[0] = covers[0]
        for column in (visits, uses, parents):
            column.append(0)
        if broken := broken or space.objection(first):
            return Finding(broken, [])
        level_ends = 1
        while (visit := self.explored) < len(visits) and go_on():
            if visit == level_ends:
                self.depth, level_ends = self.depth + 1, len(visits)
            number, use = visits[visit], uses[visit]
            successors, owes, is_held_back = space.successors(states[number], self._allowed[use])
            self.transitions += len(successors)
            free, uses_after = [], self._next[use]
            for state, cost, move, broken in successors:
                if (after := numbers.get(state)) is None:
                    after = self._add(state)
                    broken = broken or space.objection(state)
                if broken:
                    self.depth += 1
                    return Finding(broken, [*self.path_to(visit), (move, state)])
                if not cost:
                    free.append(after)
                used = uses_after[cost]
                if not covered[after] >> used & 1:
                    covered[after] |= covers[used]
                    visits.append(after)
                    uses.append(used)
                    parents.append(visit)
            if not (free or is_held_back):
                self.has_an_end = True
                if broken := space.objection(states[number], at_the_end=True):
                    return Finding(broken, self.path_to(visit))
            elif owes and is_held_back and not free:
                self.leaves_runs_going = True
            # Beyond the horizon anything may happen, so no run is known to be stuck at it.
            self._owes[number], self._free[number] = 0 if is_held_back else owes, (*free,)
            self.explored += 1
        return None

    def stuck(self) -> tuple[Path, int] | None:
        """A path to a state from which a run can reach no end and no person, and that run."""
        owes, free = [runs or 0 for runs in self._owes], self._free
        doubtful = [number for number in reversed(range(len(owes))) if owes[number]]
        has_changed = True
        while has_changed:
            has_changed = False
            for number in doubtful:
                runs = owes[number]
                for after in free[number]:
                    runs &= owes[after]
                if runs != owes[number]:
                    owes[number], has_changed = runs, True
            doubtful = [number for number in doubtful if owes[number]]
        if not doubtful:
            return None
        stuck = [
            (number, run)
            for number in reversed(doubtful[-100_000:])
            for run in self.space.runs(self.states[number])
            if run.owes & owes[number]
        ]
        # Where the run has come to a halt, it shows best what it waits for.
        number, run = next(
            (pair for pair in stuck if all(cost for _, cost, _ in pair[1].options)), stuck[0]
        )
        return self.path_to(self._visits.index(number)), run.number

    def samples(self, count: int) -> list[Path]:
        """Paths spread over the whole search, the deepest among them."""
        last = len(self._visits) - 1
        return [self.path_to(v) for v in sorted({last * n // count for n in range(1, count + 1)})]

    def path_to(self, visit: int) -> Path:
        path: Path = []
        while visit:
            parent = self._parents[visit]
            use, goal = self._uses[parent], self.states[self._visits[visit]]
            before = self.states[self._visits[parent]]
            path += [
                (move, state)
                for state, cost, move, _ in self.space.successors(before, self._allowed[use])[0]
                if state == goal and self._next[use][cost] == self._uses[visit]
            ][:1]
            visit = parent
        return path[::-1]

    def _add(self, state: int) -> int:
        number = self._numbers[state] = len(self.states)
        self.states.append(state)
        self._covered.append(0)
        self._owes.append(None)
        self._free.append(())
        return number
