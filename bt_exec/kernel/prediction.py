"""The worlds that a proposed call may lead to (law 13).

Each unsettled call may or may not turn out to have happened, and a rule must hold either way.
That is how a call which takes capacity counts at once, while one which frees it counts only when
done, without anyone having to say which is which. Trying every subset would be exponential, so
calls of one tool that move the same values in the same direction are taken together: if some of
them break a limit, so do all of them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import combinations
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from bt_exec.kernel import keys
from bt_exec.kernel.records import CallRecord, PredictionRecord, decode
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.world import World
from bt_exec.model.errors import Error

MOST_GROUPS = 6

Others = Sequence[PredictionRecord]


class Crowded(Exception):
    """Too many unlike calls are unsettled to judge another. It waits until one settles."""


class Scenario:
    """What a rule is called with: the world if `others` and then the proposed call happen."""

    def __init__(self, prediction: "Prediction", others: Others) -> None:
        self._prediction = prediction
        self._others = others
        self.arguments = prediction.arguments
        self.now = prediction.txn.moment
        self._used: set[World] = set()

    @cached_property
    def _without(self) -> World:
        return self._prediction.world_after(self._others)

    @cached_property
    def _with(self) -> World:
        world = self._prediction.world_after(self._others)
        self._prediction.apply_proposal(world)
        return world

    @property
    def before(self) -> BaseModel:
        return self._look_at(self._without)

    @property
    def world(self) -> BaseModel:
        return self._look_at(self._with)

    @property
    def after(self) -> World:
        self._look_at(self._with)
        return self._with

    def without_proposal(self) -> "Scenario":
        scenario = Scenario(self._prediction, self._others)
        scenario._with = self._without
        return scenario

    def forget_reads(self) -> None:
        self._used.clear()

    def reads(self) -> set[str]:
        return {key for world in self._used for key in world.reads}

    def read_nan(self) -> bool:
        return any(world.read_nan() for world in self._used)

    def changed_by_proposal(self) -> set[str]:
        before, after = self._without.changes(), self._with.changes()
        cells = {k for k in before | after if before.get(k, ...) != after.get(k, ...)}
        return cells | {keys.field(keys.field_in(key)) for key in cells}

    def _look_at(self, world: World) -> BaseModel:
        if world not in self._used:
            world.reads.clear()
            world.writable = False
            self._used.add(world)
        return world.model


class Prediction:
    def __init__(self, txn: Transaction, call: CallRecord, arguments: BaseModel) -> None:
        self.txn = txn
        self.arguments = arguments
        self._call = call
        self._changes = txn.program.contracts[call.tool].changes
        self._scenarios: dict[tuple[int, ...], Scenario] = {}

    @cached_property
    def record(self) -> PredictionRecord | None:
        """What the proposed call would change, as others' predictions will need it."""
        if self._changes is None:
            return None
        world = self.world_after(())
        self.apply_proposal(world)
        once = world.changes()
        moves = [
            (cell, leaf, direction)
            for cell, text in once.items()
            for leaf, direction in _moves(_json(self.txn.view.get(cell)), _json(text), "")
        ]
        fields = sorted({keys.field_in(key) for key in world.reads | world.cells.keys()})
        try:
            self.apply_proposal(world)
            twice = world.changes()
        except Exception:
            twice = once
        overwrites = [cell for cell, text in once.items() if twice.get(cell, ...) == text]
        overwrites = [cell for cell in overwrites if not self._is_a_tables_size(cell)]
        return PredictionRecord(self._call.tool, self._call.arguments, fields, moves, overwrites)

    def scenarios(self) -> Iterator[Scenario]:
        """Evaluate a check on each. What it reads in those so far decides which others matter."""
        everyone = tuple(range(len(self._others)))
        reads = {keys.field(name) for name in self.record.fields} if self.record else set()
        rows: set[str] = set()
        groups: list[list[int]] = []
        tried: set[tuple[int, ...]] = set()
        while True:
            untried = [c for c in (everyone, (), *_unions(groups)) if c not in tried]
            for chosen in dict.fromkeys(untried):
                tried.add(chosen)
                scenario = self._scenario(chosen)
                yield scenario
                read = scenario.reads()
                reads |= read
                rows |= {key for key in read if keys.field(keys.field_in(key)) not in read}
            previous, groups = groups, self._groups(set(map(keys.field_in, reads)), rows)
            if groups == previous:
                return

    def world_after(self, others: Others) -> World:
        world = World(self.txn.program.world, self.txn.view, writable=True)
        for other in others:
            contract = self.txn.program.contracts.get(other.tool)
            if contract is None:
                raise Error(f"a call of {other.tool} is unsettled, and that tool is gone")
            if contract.changes:
                arguments = contract.tool.arguments.load(other.arguments)
                contract.changes(SimpleNamespace(world=world.model, arguments=arguments))
        return world

    def apply_proposal(self, world: World) -> None:
        if self._changes:
            self._changes(SimpleNamespace(world=world.model, arguments=self.arguments))

    @cached_property
    def _others(self) -> Others:
        rows = self.txn.view.scan(keys.PREDICTED)
        return [decode(PredictionRecord, text) for key, text in rows if key != self._call.predicted]

    def _scenario(self, chosen: tuple[int, ...]) -> Scenario:
        if chosen not in self._scenarios:
            self._scenarios[chosen] = Scenario(self, [self._others[index] for index in chosen])
        self._scenarios[chosen].forget_reads()
        return self._scenarios[chosen]

    def _is_a_tables_size(self, cell: str) -> bool:
        return cell.removeprefix(keys.WORLD) in self.txn.program.world.row_keys

    def _groups(self, fields: set[str], rows: set[str]) -> list[list[int]]:
        """The other calls that bear on `fields`.

        Rows are alike unless the proposal changes them or a check names them. A call that
        overwrites what another changes could hide that change, so it stands apart.
        """
        own = rows.union(cell for cell, _, _ in self.record.moves) if self.record else rows
        changers = Counter(
            cell for other in self._others for cell in {move[0] for move in other.moves}
        )
        groups: dict[object, list[int]] = {}
        for index, other in enumerate(self._others):
            if fields.intersection(other.fields):
                moves = frozenset(
                    (cell if cell in own else keys.field_in(cell), leaf, direction)
                    for cell, leaf, direction in other.moves
                )
                may_hide = any(changers[cell] > 1 for cell in other.overwrites)
                groups.setdefault((other.tool, moves, may_hide and other.arguments), []).append(
                    index
                )
        if len(groups) > MOST_GROUPS:
            raise Crowded
        return list(groups.values())


def _unions(groups: list[list[int]]) -> Iterator[tuple[int, ...]]:
    for size in range(1, len(groups) + 1):
        for chosen in combinations(groups, size):
            yield tuple(sorted(index for group in chosen for index in group))


def _json(text: str | None) -> Any:
    return None if text is None else from_json(text)


def _moves(old: Any, new: Any, leaf: str) -> Iterator[tuple[str, int]]:
    """Each value that differs, with 1 if it grew, -1 if it shrank, and otherwise 0."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for name in old:
            yield from _moves(old[name], new[name], f"{leaf}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _moves(pair[0], pair[1], f"{leaf}.{index}")
    elif old != new:
        before, after = _size(old), _size(new)
        yield leaf, (after > before) - (after < before)


def _size(value: Any) -> Decimal:
    if isinstance(value, list | dict):
        return Decimal(len(value))
    try:
        size = Decimal(value or 0)
    except ArithmeticError:
        return Decimal(0)
    return Decimal(0) if size.is_nan() else size
