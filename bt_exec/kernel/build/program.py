"""A unit as the kernel runs it: every declaration checked, every function bound."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from bt_exec.kernel.build import settings
from bt_exec.kernel.build.binder import Heard, clock_offers
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.registry import Registry
from bt_exec.kernel.build.tree import Tree
from bt_exec.model.binding import Bound, Offer, bind, name_of
from bt_exec.model.declarations import Reducer, Reflex, TreeDeclaration
from bt_exec.model.errors import DefinitionError, NotStorable, describe
from bt_exec.model.signal import Envelope, Outcome, Signal, signal_type
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.model.values.codec import shape_of
from bt_exec.model.values.secrets import secret_names
from bt_exec.sdk.node import Node
from bt_exec.sdk.truth import in_place


@dataclass(frozen=True)
class BoundReducer:
    name: str
    apply: Bound
    order: str | None = None
    order_key: Bound | None = None
    protective: bool = False


@dataclass(frozen=True)
class Trigger:
    tree: Tree
    when: Bound | None
    key: Bound | None
    start: Bound | None


@dataclass(frozen=True)
class BoundReflex:
    declared: Reflex
    when: Bound
    onset: Bound | None
    response: Tree | None


@dataclass
class Route(Heard):
    """Everything that one type of signal reaches."""

    reducers: list[BoundReducer] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)
    trips: list[str] = field(default_factory=list)
    waiters: set[str] = field(default_factory=set)
    """The trees that wait for it."""

    @property
    def is_protective(self) -> bool:
        return bool(self.trips) or any(reducer.protective for reducer in self.reducers)


def check(unit: Unit) -> None:
    """Build the unit, as every driver does first. Raises DefinitionError if it is wrong."""
    program_of(unit)


def program_of(unit: Unit) -> "Program":
    if not isinstance(unit, Unit):
        raise DefinitionError(f"expected a bt.Unit, got {unit!r}.")
    if not isinstance(unit.built, Program):
        unit.is_being_built = True
        try:
            unit.built = Program(unit)
        finally:
            unit.is_being_built = False
    return unit.built


class Program(Registry):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.routes: dict[str, Route] = {}
        self.trees: dict[str, Tree] = {}
        self.standing: list[Tree] = []
        self.contracts = {name: Contract(self, tool) for name, tool in unit.tools.items()}
        self.footprints = {
            name: used
            for name, contract in self.contracts.items()
            if contract.changes and (used := self.world.footprint(contract.changes)) is not None
        }
        """The fields that each tool's `changes` may read or write, where its code shows that."""
        self.invariants = [
            (rule.name, self.bind(rule.function, [self.world_offer], rule.name, "world"))
            for rule in unit.rules.values()
            if not rule.tools
        ]
        for rule in unit.rules.values():
            for tool in rule.tools:
                self.require_own(tool, f"rule {rule.name}")
        for name, contract in self.contracts.items():
            self._add_changes(unit.tools[name], contract.changes)
        for reducer in unit.reducers:
            self._add_reducer(reducer)
        for declared in unit.properties.values():
            tracker = self.track(declared)
            for tool in declared.on:
                self.require_own(tool, f"property {declared.name}")
                self.contracts[tool.name].properties.append(tracker)
        by_priority = sorted(unit.reflexes.values(), key=lambda reflex: -reflex.priority)
        self.reflexes = {reflex.name: self._bind_reflex(reflex) for reflex in by_priority}
        for declaration in unit.trees.values():
            if declaration.on:
                self._add_trigger(declaration)
            else:
                self._add_standing(declaration)

        self.outline = {
            name: {path: site.traits for path, site in tree.sites.items()}
            for name, tree in self.trees.items()
        }
        for migration in unit.migrations.values():
            if migration.tree is not None and migration.tree not in self.trees:
                raise DefinitionError(
                    f"migration {migration.name}: the unit has no tree '{migration.tree}'."
                )
        for tree in self.trees.values():
            for signal in {signal for site in tree.sites.values() for signal in site.awaited}:
                self.routes[signal.__signal_type__].waiters.add(tree.name)
        self.version = self._digest()
        self.secret_names = {name for names in self._secrets_of_inputs() for name in names}
        """The fields in which an input may bring a secret."""
        self._is_built = True

    def foreign(self) -> list[str]:
        """The users' plain behaviours, for which replay is not promised (law 19)."""
        return [
            path
            for tree in self.trees.values()
            for path, site in tree.sites.items()
            if site.adapter.is_foreign and not _is_deterministic(site.node)
        ]

    def route(self, signal: type[Signal], where: str) -> Route:
        self._refuse_if_built(where)
        name = signal_type(signal, where)
        route = self.routes.setdefault(name, Route(signal))
        if route.signal is not signal:
            raise DefinitionError(
                f"{where}: {signal.__name__} and {route.signal.__name__} both have the type "
                f"'{name}'. Keep one class for it."
            )
        return route

    def _signal_offers(self, signal: type[Signal]) -> list[Offer]:
        offers = [self.world_offer, Offer("signal", signal), Offer("envelope", Envelope)]
        return [*offers, Offer("now")]

    def _add_changes(self, tool: Tool, changes: Bound | None) -> None:
        def apply(world: Any, signal: Outcome) -> None:
            assert changes is not None
            in_place(changes(SimpleNamespace(world=world, arguments=signal.arguments)), world)

        if changes is not None:
            bound = bind(apply, self._signal_offers(tool.done), tool.where)
            self.route(tool.done, tool.where).reducers.append(BoundReducer(tool.name, bound))

    def _add_reducer(self, reducer: Reducer) -> None:
        name = name_of(reducer.function)
        where = f"reducer {name}"
        route, offers = self.route(reducer.on, where), self._signal_offers(reducer.on)
        apply = self.bind(reducer.function, offers, "reducer", "signal")
        if "world" not in apply.takes:
            raise DefinitionError(f"{where} does not take the world, so it changes nothing.")
        key = reducer.order_key and self.bind(reducer.order_key, offers, where, "signal")
        route.reducers.append(BoundReducer(name, apply, reducer.order, key, reducer.protective))

    def _bind_reflex(self, reflex: Reflex) -> BoundReflex:
        where = f"reflex {reflex.name}"
        scopes = {tool.scope for tool in self.unit.tools.values()}
        if unknown := [scope for scope in reflex.closes if scope not in scopes]:
            raise DefinitionError(f"{where}: no tool has the scope '{unknown[0]}'. Check its name.")
        for signal in reflex.relies_on:
            self.route(signal, where).trips.append(reflex.name)
        offers, response = [self.world_offer, *clock_offers(), Offer("switches")], None
        if (root := reflex.do) is not None:
            response = self._add_tree(TreeDeclaration(reflex.name, lambda: root, reflex.poll))
        return BoundReflex(
            reflex,
            self.bind(reflex.when, offers, where, "world"),
            reflex.onset and self.bind(reflex.onset, offers, where, "world"),
            response,
        )

    def _add_tree(self, declaration: TreeDeclaration) -> Tree:
        if declaration.name in self.trees:
            raise DefinitionError(f"a tree and a reflex are both '{declaration.name}'. Rename one.")
        tree = self.trees[declaration.name] = Tree(self, declaration)
        return tree

    def _add_standing(self, declaration: TreeDeclaration) -> None:
        tree = self._add_tree(declaration)
        try:
            tree.first_state()
        except (ValueError, NotStorable) as error:
            problem = f"its state must start from defaults alone: {describe(error)}"
            raise DefinitionError(f"{tree.name}: {problem}") from None
        self.standing.append(tree)

    def _add_trigger(self, declaration: TreeDeclaration) -> None:
        where, signal, state = declaration.name, declaration.on, declaration.state
        assert signal is not None
        tree = self._add_tree(declaration)
        for name, info in state.model_fields.items() if state and not declaration.start else ():
            if info.is_required() and name not in signal.model_fields:
                raise DefinitionError(
                    f"{where}: the state's field '{name}' is not in {signal.__name__}. "
                    "Give it a default, or give the tree start=."
                )
        offers = [*self._signal_offers(signal), Offer("before", self.unit.world, by_name_only=True)]
        when, key, start = (
            None if function is None else self.bind(function, offers, where, "signal")
            for function in (declaration.when, declaration.key, declaration.start)
        )
        self.route(signal, where).triggers.append(Trigger(tree, when, key, start))

    def _secrets_of_inputs(self) -> Iterator[frozenset[str]]:
        for route in self.routes.values():
            yield secret_names(route.signal.__pydantic_core_schema__)
        yield from (contract.tool.result.secret_names for contract in self.contracts.values())
        for tree in self.trees.values():
            yield from (site.answer.secret_names for site in tree.sites.values() if site.answer)
            if tree.gateway:
                yield from (tool.arguments.secret_names for tool in tree.gateway.tools)

    def _digest(self) -> str:
        """Changes with every setting and schema, and with the code of the bound functions."""
        nodes = [site.node for tree in self.trees.values() for site in tree.sites.values()]
        described = [
            self.outline,
            self._code,
            settings.of_unit(self.unit),
            [settings.of_part(node) for node in nodes if not isinstance(node, Node)],
            [settings.of_tool(contract.tool) for contract in self.contracts.values()],
            [(name, tracker.shape) for name, tracker in self.trackers.items()],
            [tree.state and tree.state.shape for tree in self.trees.values()],
            [(name, codec.shape) for name, codec in self.world.values.items()],
            [(name, codec.shape) for name, codec in self.world.row_keys.items()],
            [
                (kind, shape_of(route.signal), route.signal.__signal_sources__)
                for kind, route in self.routes.items()
            ],
        ]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:12]


def _is_deterministic(node: object) -> bool:
    kind = type(node)
    is_stock = kind.__module__ in ("py_trees.behaviours", "py_trees.decorators", "py_trees.timers")
    return is_stock and kind.__name__ not in ("ProbabilisticBehaviour", "EternalGuard")
