"""The worlds that a proposed call may lead to (law 13).

Each unsettled call may or may not turn out to have happened, and a rule must hold either way.
That is how a call which takes capacity counts at once, while one which frees it counts only when
done, without anyone having to say which is which. Trying every subset would be exponential, so
`unsettled.py` chooses those that decide the matter. Calls may also land in another order than they
were sent in, which `orders.py` explores.
"""

from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial
from itertools import combinations
from types import SimpleNamespace

from pydantic import BaseModel

from bt_exec.kernel.safety import predicted
from bt_exec.kernel.safety.calling_run import CallingRun
from bt_exec.kernel.safety.extremes import Crowded as Crowded
from bt_exec.kernel.safety.extremes import Subset
from bt_exec.kernel.safety.orders import (
    MOST_IN_EVERY_ORDER,
    MOST_UNSTEADY_IN_EVERY_ORDER,
    other_orders,
    view_after,
)
from bt_exec.kernel.safety.unsettled import Change, Unsettled
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, PredictionRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.binding import Bound
from bt_exec.model.errors import Error, describe

FEW = 2
"""With no more unsettled calls than this, trying every subset costs less than choosing."""

Others = Sequence[Change]
_NOTHING = Change("", lambda _: None)


class Scenario:
    """What a rule is called with: the world after `others`, the proposed call, and `later` ones."""

    def __init__(self, prediction: "Prediction", others: Others, later: Others = ()) -> None:
        self._prediction = prediction
        self._others, self._later = others, later
        self.arguments = prediction.arguments
        self.now = prediction.txn.moment
        self._used: set[World] = set()

    @cached_property
    def _without(self) -> World:
        return self._prediction.world_after([*self._others, *self._later])

    @cached_property
    def _with(self) -> World:
        world = self._prediction.world_after(self._others)
        self._prediction.apply_proposal(world)
        for other in self._later:
            other.apply(world)
        return world

    @property
    def run(self) -> CallingRun:
        return CallingRun(self._prediction.txn, self._prediction._call)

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
        scenario = Scenario(self._prediction, self._others, self._later)
        scenario._with = self._without
        return scenario

    def forget_reads(self) -> None:
        self._used.clear()

    def reads(self) -> set[str]:
        return {key for world in self._used for key in world.reads}

    def read_nan(self) -> bool:
        return any(world.read_nan() for world in self._used)

    def changed_by_proposal(self) -> set[str]:
        cells = self._cells_changed()
        return cells | {keys.field(keys.field_in(key)) for key in cells}

    def shows_the_proposal(self, fields: Set[str]) -> bool:
        """Whether it can come about, and the proposed call makes a difference to these fields."""
        try:
            return any(keys.field_in(key) in fields for key in self._cells_changed())
        except Exception:
            return False

    def invalidity(self, *, is_undo: bool) -> str | None:
        """What the world's own class has against the proposed change.

        As with an invariant, a world that is invalid without it does not block an undo.
        """
        changed = self._cells_changed()
        objection = _objection_to(self.after, changed)
        is_excused = objection and is_undo and _objection_to(self.without_proposal().after, changed)
        return None if is_excused else objection

    def _cells_changed(self) -> set[str]:
        before, after = self._without, self._with
        cells = after.cells.keys() | before.cells.keys()
        return {key for key in cells if before.text_of(key) != after.text_of(key)}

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
        self._crowds: dict[frozenset[str], _Crowd] = {}

    @cached_property
    def record(self) -> PredictionRecord | None:
        """What the proposed call would change, as others' predictions will need it."""
        if self._changes is None:
            return None
        world = self.world_after(())
        self.apply_proposal(world)
        world.differences()  # Raises if the change could not be stored.
        fields = sorted({keys.field_in(key) for key in world.reads | world.cells.keys()})
        return PredictionRecord(self._call.tool, self._call.arguments, fields, [])

    def invalidity(self) -> str | None:
        """Why the world's validators, or its fields' constraints, may not take the change."""
        validators, record = self.txn.program.world.validators, self.record
        if not (
            record and (validators.exist or validators.constrained.intersection(record.fields))
        ):
            return None
        scenarios = self.scenarios(set(record.fields))
        objections = (each.invalidity(is_undo=bool(self._call.undoes)) for each in scenarios)
        return next(filter(None, objections), None)

    def scenarios(self, fields: Set[str] = frozenset()) -> Iterator[Scenario]:
        """Evaluate a check on each. What it reads in those so far decides which others matter.

        `fields` are known to matter, whatever it reads.
        """
        reads: set[str] = set()
        named: set[str] = set()
        tried: set[Scenario] = set()
        untried = [self._crowd(frozenset()).scenario(())]
        while untried:
            for scenario in untried:
                tried.add(scenario)
                scenario.forget_reads()
                yield scenario
                read = scenario.reads()
                reads |= read
                named |= {key for key in read if keys.field(keys.field_in(key)) not in read}
            used = {*fields, *map(keys.field_in, reads)}
            crowd = self._crowd(predicted.lists_bearing_on(self.txn, used, self._call.tool))
            if not crowd.others:
                return
            # All of them first: choosing among them costs more, and needs what is read then.
            everyone = crowd.scenario(tuple(range(len(crowd.others))))
            subsets = crowd.subsets(reads, named) if everyone in tried else []
            found = dict.fromkeys([everyone, *map(crowd.scenario, filter(None, subsets))])
            untried = [scenario for scenario in found if scenario not in tried]
            for orders in (crowd.likely_orders, crowd.remaining_orders):
                untried = untried or [
                    scenario
                    for scenario in map(crowd.out_of_order, orders(reads, named))
                    if scenario not in tried and scenario.shows_the_proposal(used)
                ]

    def world_after(self, others: Others) -> World:
        world = World(self.txn.program.world, self.txn.view, writable=True)
        for other in others:
            other.apply(world)
        return world

    def apply_proposal(self, world: World) -> None:
        _change(self._changes, self.arguments, world)

    def _crowd(self, lists: frozenset[str]) -> "_Crowd":
        if lists not in self._crowds:
            records = predicted.listed(self.txn, lists, self._call.predicted)
            others = [Change(each.tool, partial(_change_as, self.txn, each)) for each in records]
            self._crowds[lists] = _Crowd(self, others, self._call.tool)
        return self._crowds[lists]


class _Crowd:
    """The unsettled calls that bear on some check."""

    def __init__(self, prediction: Prediction, others: Others, tool: str) -> None:
        self.others = others
        self._prediction = prediction
        self._changes = [*others, Change(tool, prediction.apply_proposal)]
        self._world = prediction.txn.program.world, prediction.txn.view
        self._scenarios: dict[Subset, Scenario] = {}

    def subsets(self, reads: set[str], named: set[str]) -> list[Subset]:
        if (count := len(self.others)) > FEW:
            return self._unsettled.subsets(reads, named)
        return [chosen for size in range(1, count) for chosen in combinations(range(count), size)]

    def scenario(self, chosen: Subset) -> Scenario:
        if chosen not in self._scenarios:
            others = [self.others[index] for index in chosen]
            self._scenarios[chosen] = Scenario(self._prediction, others)
        return self._scenarios[chosen]

    def likely_orders(self, reads: set[str], named: set[str]) -> list[Subset]:
        """Other orders to land in. The proposed call has the number after the others'."""
        last = len(self.others)
        if last < MOST_IN_EVERY_ORDER:
            return self._every_order
        if self._unsettled.are_independent():
            return []
        named = named | self._unsettled.proposed_cells()
        # With the order of sending, this has each pair both ways round.
        subsets = self._backwards.subsets(reads, named) if self._backwards else []
        found = [(last, *(last - 1 - place for place in each)) for each in subsets if each]
        if self._setters_first:
            order, unsettled = self._setters_first
            chosen = ({order[place] for place in each} for each in unsettled.subsets(reads, named))
            found += (tuple(filter({last, *some}.__contains__, order)) for some in chosen)
        return [each for each in found if [*each] != sorted(each)]

    def remaining_orders(self, reads: set[str], named: set[str]) -> list[Subset]:
        """Those are enough unless what some call does depends on what it finds."""
        is_few = MOST_IN_EVERY_ORDER < len(self._changes) <= MOST_UNSTEADY_IN_EVERY_ORDER
        if not is_few or self._unsettled.are_independent():
            return []
        probes = (self._unsettled, self._backwards, self._setters_first and self._setters_first[1])
        return [] if all(each.are_steady(reads) for each in probes if each) else self._every_order

    def out_of_order(self, order: Subset) -> Scenario:
        if order not in self._scenarios:
            changes, at = [self._changes[index] for index in order], order.index(len(self.others))
            self._scenarios[order] = Scenario(self._prediction, changes[:at], changes[at + 1 :])
        return self._scenarios[order]

    @cached_property
    def _unsettled(self) -> Unsettled:
        return Unsettled(*self._world, self._changes)

    @cached_property
    def _backwards(self) -> Unsettled | None:
        """The others, newest first, in the world that the proposed call leaves."""
        schema, view = self._world
        if (after := view_after(schema, view, self._changes[-1])) is None:
            return None
        return Unsettled(schema, after, [*reversed(self.others), _NOTHING])

    @cached_property
    def _setters_first(self) -> tuple[Subset, Unsettled] | None:
        """A value goes furthest when it is set before all that add to it."""
        if (order := self._unsettled.setters_first()) is None:
            return None
        changes = [self._changes[index] for index in order]
        return order, Unsettled(*self._world, [*changes, _NOTHING])

    @cached_property
    def _every_order(self) -> list[Subset]:
        return [*other_orders(*self._world, self._changes)]


def _change_as(txn: Transaction, other: PredictionRecord, world: World) -> None:
    if (contract := txn.program.contracts.get(other.tool)) is None:
        raise Error(f"a call of {other.tool} is unsettled, and that tool is gone")
    if contract.changes:
        _change(contract.changes, contract.tool.arguments.load(other.arguments), world)


def _change(changes: Bound | None, arguments: BaseModel, world: World) -> None:
    if changes:
        changes(SimpleNamespace(world=world.model, arguments=arguments))
        if world.schema.validators.exist:
            # Validators may adjust what is stored. Whether they object is asked apart.
            with suppress(Error):
                world.validate(world.changed_cells())


def _objection_to(world: World, changed: set[str]) -> str | None:
    world.writable = True
    try:
        world.validate(changed)
        for key in changed:
            if keys.field_in(key) in world.schema.validators.constrained:
                world.require_storable(key)
    except Error as error:
        return describe(error)
    finally:
        world.writable = False
    return None
