"""States as integers, and functions of a state that are remembered by what they read.

A state is cut into named *cells*, each a few rows of text. Each cell has a field of bits in the
integer, which holds the number of its contents; 0 is empty. A function sees a state only through
a `Look`, so its answer and its changes are the same for every state that agrees on the cells that
it looked at. That is what lets one step of the kernel serve thousands of states.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")
Rows = Mapping[str, str]

_WIDTH = 19
FIELD = (1 << _WIDTH) - 1


class OutOfRoom(Exception):
    """The states have outgrown their encoding, so the search cannot go on."""


@dataclass(slots=True, eq=False)
class Cell:
    name: str
    shift: int
    contents: list[Rows] = field(default_factory=lambda: [{}])
    numbers: dict[tuple[tuple[str, str], ...], int] = field(default_factory=lambda: {(): 0})


@dataclass(slots=True, eq=False)
class Reads:
    """`families` are beginnings of names. They cover cells that do not exist yet, too."""

    names: frozenset[str]
    families: frozenset[str]
    mask: int


class States:
    def __init__(self) -> None:
        self.on_new_contents: Callable[[Cell, Rows], None] = lambda cell, rows: None
        self._cells: dict[str, Cell] = {}
        self._reads: dict[tuple[frozenset[str], frozenset[str]], Reads] = {}
        self._families: dict[str, list[str]] = {}

    def rows(self, state: int, name: str) -> Rows:
        cell = self._cells.get(name)
        return cell.contents[state >> cell.shift & FIELD] if cell else {}

    def family(self, prefix: str) -> list[str]:
        if prefix not in self._families:
            self._families[prefix] = [name for name in self._cells if name.startswith(prefix)]
        return self._families[prefix]

    def mask(self, names: Iterable[str]) -> int:
        return sum(FIELD << shift for shift in {self._cell(name).shift for name in names})

    def difference(self, state: int, name: str, rows: Rows) -> int:
        """The bits to flip so that the cell holds `rows`."""
        cell, items = self._cell(name), tuple(sorted(rows.items()))
        number = cell.numbers.setdefault(items, len(cell.contents))
        if number > FIELD:
            raise OutOfRoom(f"one part of the state has taken more than {FIELD:,} values")
        if number == len(cell.contents):
            cell.contents.append(dict(items))
            self.on_new_contents(cell, rows)
        return (number ^ state >> cell.shift & FIELD) << cell.shift

    def reads(self, names: frozenset[str], families: frozenset[str]) -> Reads:
        key = names, families
        if key not in self._reads:
            # The names first: making their cells may add to a family.
            mask = self.mask(names) | self.mask(n for f in families for n in self.family(f))
            self._reads[key] = Reads(names, families, mask)
        return self._reads[key]

    def _cell(self, name: str) -> Cell:
        if name not in self._cells:
            cell = self._cells[name] = Cell(name, _WIDTH * len(self._cells))
            # It was empty in every state so far, so what has been remembered stays true.
            for reads in self._reads.values():
                if name.startswith((*reads.families,)):
                    reads.mask |= FIELD << cell.shift
            for prefix, names in self._families.items():
                if name.startswith(prefix):
                    names.append(name)
        return self._cells[name]


class Look:
    """One function's view of a state, with its own changes laid over it."""

    def __init__(self, states: States, state: int) -> None:
        self._states = states
        self._state = state
        self.names: set[str] = set()
        self.families: set[str] = set()
        self.changes: dict[str, Rows] = {}

    def rows(self, name: str) -> Rows:
        self.names.add(name)
        return self.changes[name] if name in self.changes else self._states.rows(self._state, name)

    def family(self, prefix: str) -> dict[str, Rows]:
        """The cells whose names begin so, and that hold anything."""
        self.families.add(prefix)
        rows, state = self._states.rows, self._state
        found = {name: rows(state, name) for name in self._states.family(prefix)}
        if self.changes:
            found |= {name: new for name, new in self.changes.items() if name.startswith(prefix)}
        return {name: cell for name, cell in found.items() if cell}

    def replace(self, name: str, rows: Rows) -> None:
        if rows != self.rows(name):
            self.changes[name] = rows


class Memo(Generic[T]):
    """`of` a state gives the bits that `function` flips, what it returns, and what it read."""

    __slots__ = ("_all_reads", "_function", "_quick", "_states", "_tables")

    def __init__(self, states: States, function: Callable[[Look], T]) -> None:
        self._states = states
        self._function = function
        self._tables: dict[Reads, dict[int, tuple[int, T, Reads]]] = {}
        # One look-up by all that the function has ever read saves trying each table in turn.
        self._all_reads = states.reads(frozenset(), frozenset())
        self._quick: dict[int, tuple[int, T, Reads]] = {}

    def of(self, state: int) -> tuple[int, T, Reads]:
        return self._quick.get(state & self._all_reads.mask) or self._find(state)

    def _find(self, state: int) -> tuple[int, T, Reads]:
        for reads, known in self._tables.items():
            if answer := known.get(state & reads.mask):
                break
        else:
            answer = self._work_out(state)
        self._quick[state & self._all_reads.mask] = answer
        return answer

    def _work_out(self, state: int) -> tuple[int, T, Reads]:
        states, look, old = self._states, Look(self._states, state), self._all_reads
        value = self._function(look)
        flips = sum(states.difference(state, name, rows) for name, rows in look.changes.items())
        reads = states.reads(frozenset(look.names), frozenset(look.families))
        if reads not in self._tables:
            self._tables[reads] = {}
            self._all_reads = states.reads(old.names | reads.names, old.families | reads.families)
        answer = self._tables[reads][state & reads.mask] = flips, value, reads
        return answer
