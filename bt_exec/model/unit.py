"""A unit: one world and everything declared on it. It only collects; it runs nothing."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeVar, Unpack, overload

from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.model import migration
from bt_exec.model.authority import THE_USER, Authority, names
from bt_exec.model.binding import Function, name_of, required_parameters, title_of
from bt_exec.model.budget import Budget, amount_of
from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.model.declarations import Reducer, Reflex, Rule, TreeDeclaration
from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import DefinitionError, require, require_words
from bt_exec.model.formula import CallEvent, Formula, Per, Property, require_formula
from bt_exec.model.gateway import Around, GatewayTerms, opening_of, session_key
from bt_exec.model.gateway_node import GatewayNode
from bt_exec.model.migration import Migration, Rewrite
from bt_exec.model.partitioning import Partitioning
from bt_exec.model.prompt import Listener, NoCase, PromptContract, Tier
from bt_exec.model.reasoner import Reasoner
from bt_exec.model.redeclaring import is_declared_again
from bt_exec.model.signal import Signal, signal_type
from bt_exec.model.tool import Terms, Tool

F = TypeVar("F", bound=Function)
Builder = TypeVar("Builder", bound=Callable[[], Behaviour])
Part = TypeVar("Part")

POLL = 0.1
_RAN_TWICE = "If a notebook's cell has run twice, make the unit again."


class NoWorld(BaseModel):
    """The world of a unit that declares none."""


class Unit(Displayed):
    """One consistency boundary. `roles` says who holds each role that approvals name."""

    def __init__(
        self,
        name: str,
        *,
        world: type[BaseModel] = NoWorld,
        roles: Mapping[str, str | Iterable[str]] | None = None,
    ) -> None:
        if not (isinstance(world, type) and issubclass(world, BaseModel)):
            raise DefinitionError(f"unit {name}: world must be a pydantic model class.")
        require(isinstance(name, str) and name, "unit", "the name", name, "Give it as text.")
        is_mapping = isinstance(roles, Mapping | None)
        require(is_mapping, f"unit {name}", "roles", roles, "Map each role to those who hold it.")
        if THE_USER in (roles or ()):
            raise DefinitionError(f"unit {name}: '{THE_USER}' is a chat's own. Rename that role.")
        self.name = name
        self.world = world
        self.roles = {
            role: names(people, f"unit {name}", role) for role, people in (roles or {}).items()
        }
        self.reducers: list[Reducer] = []
        self.tools: dict[str, Tool] = {}
        self.tiers: dict[str, Tier] = {}
        self.rules: dict[str, Rule] = {}
        self.properties: dict[str, Property] = {}
        self.budgets: dict[str, Budget] = {}
        self.reflexes: dict[str, Reflex] = {}
        self.trees: dict[str, TreeDeclaration] = {}
        self.migrations: dict[str, Migration] = {}
        self.partitioning: Partitioning | None = None
        self.built: object = None
        """The kernel's form of this unit, kept until something more is declared."""
        self.is_being_built = False

    def __repr__(self) -> str:
        return f"<unit {self.name}>"

    @overload
    def reducer(self, function: F, /) -> F: ...
    @overload
    def reducer(
        self,
        /,
        *,
        on: type[Signal] | None = None,
        order: str | None = None,
        order_key: Function | None = None,
        protective: bool = False,
    ) -> Callable[[F], F]: ...
    def reducer(
        self,
        function: Function | None = None,
        /,
        *,
        on: type[Signal] | None = None,
        order: str | None = None,
        order_key: Function | None = None,
        protective: bool = False,
    ) -> Any:
        """Declare a function that changes the world when a signal comes.

        Reducers that name one `order` ignore a signal older than the newest that any of them
        has taken, for each `order_key` apart. On a tie the `protective` one wins.
        """

        def declare(function: F) -> F:
            signal = on or _signal_of(function)
            self._add_reducer(Reducer(function, signal, order, order_key, protective))
            return function

        return declare(function) if function else declare

    @overload
    def tool(self, function: Function, /, **terms: Unpack[Terms]) -> Tool: ...
    @overload
    def tool(self, /, **terms: Unpack[Terms]) -> Callable[[Function], Tool]: ...
    def tool(self, function: Function | None = None, /, **terms: Unpack[Terms]) -> Any:
        """Declare a function that does I/O, with its contract."""

        def declare(function: Function) -> Tool:
            tool = Tool.declare(function, terms)
            return self._add(self.tools, "tool", tool.name, tool)

        return declare(function) if function else declare

    def tier(
        self,
        name: str,
        reasoner: Reasoner,
        *,
        fallback: Reasoner | None = None,
        simulate: Reasoner | None = None,
    ) -> None:
        """Say who answers the prompts that name this tier.

        The `fallback` takes over a prompt once `reasoner` has failed to reply, and has the last
        try of one that it could not repair. In the simulator, `simulate` answers.
        """
        self._add(self.tiers, "tier", name, Tier(f"tier {name}", reasoner, fallback, simulate))

    def prompt(
        self,
        name: str,
        *,
        instructions: str,
        takes: type[BaseModel] = NoCase,
        answers: type[BaseModel] | type[str] = str,
        tier: str | None = None,
        reasoner: Reasoner | None = None,
        simulate: Reasoner | None = None,
        description: str = "",
        version: int = 0,
        tries: int = 3,
        timeout: Duration = 60,
        backoff: Duration = 1,
        spends: Budget | Iterable[Budget] | Mapping[Budget, Decimal | float] = (),
        listener: Listener | None = None,
    ) -> Tool:
        """Declare a prompt contract, answered by a `tier` or by a `reasoner` of its own.

        `tries` bounds the requests for one answer, repairs included. The cost of each comes out
        of the budgets in `spends`, which may map each to the most that a request can cost. A
        `listener` gets the answer's text as it is written.
        """
        where = f"prompt {name}"
        if (tier is None) == (reasoner is None):
            raise DefinitionError(f"{where}: who answers it? Give either tier= or reasoner=.")
        require(isinstance(tier, str | None), where, "tier", tier, "Give the name of a tier.")
        answered_by = str(tier) if reasoner is None else Tier(where, reasoner)
        seconds = positive_span(timeout, f"{where}: timeout") / SECOND
        contract = PromptContract(
            name, version, instructions, takes, answers, seconds, answered_by, self.tiers,
            simulate, _budgets_of(where, spends), listener,
        )  # fmt: skip
        tool = Tool(
            contract.as_function(),
            name,
            effect="none",
            resend="idempotent",
            version=version,
            tries=tries,
            timeout=timeout,
            backoff=backoff,
            description=description,
            prompt=contract,
        )
        return self._add(self.tools, "tool", name, tool)

    def rule(self, *tools: Tool, name: str | None = None, reason: str = "") -> Callable[[F], F]:
        """Declare a check on calls of `tools`: True allows, and False or a reason refuses.

        Of a False, people and agents are told the `reason`.
        """
        if not tools or not all(isinstance(tool, Tool) for tool in tools):
            raise DefinitionError("rule: name the tools that it judges, as in @unit.rule(pay).")
        return lambda function: self._add_rule(function, name, tools, reason)

    @overload
    def invariant(self, function: F, /, *, name: str | None = None, reason: str = "") -> F: ...
    @overload
    def invariant(self, /, *, name: str | None = None, reason: str = "") -> Callable[[F], F]: ...
    def invariant(
        self, function: Function | None = None, /, *, name: str | None = None, reason: str = ""
    ) -> Any:
        """Declare a check on the world that no call may break."""
        if function is None:
            return lambda function: self._add_rule(function, name, (), reason)
        return self._add_rule(function, name, (), reason)

    def require(
        self,
        name: str,
        formula: Formula,
        *,
        per: Per = "unit",
        on: Tool | Iterable[Tool] = (),
        reason: str = "",
    ) -> None:
        """Declare a temporal property as a rule: a call that would break it is refused.

        It judges the tools in `on`, by default those that the formula names in `called`.
        Whoever proposed the call is told the `reason`.
        """
        require_words(f"property {name}", reason)
        tools = (on,) if isinstance(on, Tool) else tuple(on)
        events = [p for p in require_formula(formula).parts() if isinstance(p, CallEvent)]
        named = (tool for event in events if event.what == "called" for tool in event.tools)
        if not (tools := tuple(dict.fromkeys(tools or named))):
            raise DefinitionError(f"property {name}: which calls does it judge? Name them in on=.")
        self._add(self.properties, "property", name, Property(name, formula, per, tools, reason))

    def budget(
        self, name: str, *, limit: Decimal | float, per: Duration, reason: str = ""
    ) -> Budget:
        """Declare a cap on what tools spend in any period of length `per`."""
        require_words(f"budget {name}", reason)
        try:
            window = positive_span(per, f"budget {name}: per")
            budget = Budget(name, amount_of(limit), window, reason)
        except ValueError as error:
            raise DefinitionError(f"budget {name}: the limit {error}.") from None
        return self._add(self.budgets, "budget", name, budget)

    def reflex(
        self,
        name: str,
        *,
        when: Function,
        closes: str | Iterable[str] = (),
        do: Behaviour | None = None,
        onset: Function | None = None,
        relies_on: type[Signal] | list[type[Signal]] | tuple[type[Signal], ...] = (),
        priority: int = 0,
        aborts: bool = False,
        strict: bool = False,
        poll: Duration = POLL,
        reason: str = "",
    ) -> Reflex:
        """Declare a fixed response to a state of the world.

        While `when` holds, the scopes in `closes` are closed. `do` runs once each time that it
        starts to hold, or `onset` gives a new value. A failed reducer of a signal that it
        `relies_on` trips it. Responses of a higher `priority` go first. Planners under
        `bt.Subsume` are suspended, or stopped for good if it `aborts`. If it is `strict`, its
        scopes are closed to undos too. People are shown the `reason`.
        """
        require_words(f"reflex {name}", reason)
        signals = (*relies_on,) if isinstance(relies_on, list | tuple) else (relies_on,)
        scopes = names(closes, f"reflex {name}", "the scope that it closes")
        interval = positive_span(poll, f"reflex {name}: poll")
        if not isinstance(priority, int) or not 0 <= priority <= 999:
            raise DefinitionError(f"reflex {name}: priority is {priority!r}. Give 0 to 999.")
        for flag, given in {"aborts": aborts, "strict": strict}.items():
            require(isinstance(given, bool), f"reflex {name}", flag, given, "Give True or False.")
        reflex = Reflex(
            name, when, scopes, do, onset, signals, interval, priority, aborts, strict, reason
        )
        return self._add(self.reflexes, "reflex", name, reflex)

    def tree(
        self,
        on: type[Signal],
        *,
        when: Function | None = None,
        key: Function | None = None,
        again: bool = False,
        state: type[BaseModel] | None = None,
        start: Function | None = None,
        authority: Authority | None = None,
        poll: Duration = POLL,
        visitors: Iterable[object] = (),
        result: str | None = None,
        name: str | None = None,
    ) -> Callable[[Builder], Builder]:
        """Declare a function that builds a tree, and the signal that starts a run of it.

        Each `key` gets one run; with `again`, one at a time. The run's `state` starts from the
        signal's fields of the same names, or from `start`. Its field `result` is what a caller
        gets who waits for the run.
        """

        if callable(on) and not isinstance(on, type):
            raise DefinitionError(f"tree {name_of(on)}: write @unit.tree(on=ItsSignal).")

        def declare(build: Builder) -> Builder:
            called = name or name_of(build, "tree")
            signal_type(on, f"tree {called}")
            interval = positive_span(poll, f"tree {called}: poll")
            tree = TreeDeclaration(
                called, build, interval, on, when, key, again, state, start, authority,
                (*visitors,), result,
            )  # fmt: skip
            self._add(self.trees, "tree", called, tree)
            return build

        return declare

    def gateway(
        self,
        *,
        state: type[BaseModel] | None = None,
        around: Around | None = None,
        name: str = "gateway",
        **terms: Unpack[GatewayTerms],
    ) -> None:
        """Offer `tools` to agents that run elsewhere. Each session is one run of a `bt.Gateway`.

        Whoever opens a session gives its `state`, but a field named `caller` gets the caller's
        name. `around` puts the node in a tree, as `bt.Saga` does. The rest are the node's terms.
        """
        where = f"gateway {name}"
        require(around is None or callable(around), where, "around", around, "Give a function.")
        if unknown := sorted(terms.keys() - GatewayTerms.__annotations__.keys()):
            known = ", ".join([*GatewayTerms.__annotations__, "state", "around", "name"])
            raise DefinitionError(f"{where}: '{unknown[0]}' is not one of: {known}.")
        require("tools" in terms, where, "tools", None, "List those that it offers.")
        if isinstance(tools := terms["tools"], Iterable):
            terms["tools"] = [*tools]

        def build() -> Behaviour:
            node = GatewayNode.make(caller=lambda signal: signal.caller, name="session", **terms)
            return around(node) if around else node

        self.tree(
            opening_of(name, state),
            key=lambda signal: session_key(signal.caller, signal.name),
            again=True,
            state=state,
            start=(lambda signal: signal.state) if state else None,
            name=name,
        )(build)

    def standing(
        self,
        state: type[BaseModel] | None = None,
        *,
        authority: Authority | None = None,
        poll: Duration = POLL,
        name: str | None = None,
    ) -> Callable[[Builder], Builder]:
        """Declare a tree that starts with the unit. Its run's key is its name.

        If that run has ended, the next start of the unit begins another.
        """
        if callable(state) and not isinstance(state, type):
            raise DefinitionError(f"tree {name_of(state)}: write @unit.standing(), with brackets.")

        def declare(build: Builder) -> Builder:
            called = name or name_of(build, "tree")
            interval = positive_span(poll, f"tree {called}: poll")
            tree = TreeDeclaration(called, build, interval, state=state, authority=authority)
            self._add(self.trees, "tree", called, tree)
            return build

        return declare

    def migration(
        self,
        name: str,
        *,
        tree: str | None = None,
        renames: Mapping[str, str] | None = None,
        retires: str | Iterable[str] = (),
        accepts: str | Iterable[str] = (),
        state: Rewrite | None = None,
        signal: Rewrite | None = None,
        world: Rewrite | None = None,
    ) -> None:
        """Declare how what older code stored is to fit this code.

        With `tree`, `migrate` applies it to a parked run. `renames` gives the new name of the node
        at each old path, and `accepts` lists nodes whose schema, version or place may change, or
        that may go. `state` and `signal` turn old JSON data into new.

        With no `tree` it is applied once, when the executive starts. It `renames`, `retires` or
        `accepts` a change in such as "budget daily cap", and `world` rewrites the world.
        """
        retired = names(retires, f"migration {name}", "what it retires")
        accepted = names(accepts, f"migration {name}", "a path that it accepts")
        rewrites = {"state": state, "signal": signal, "world": world}
        declared = migration.declare(name, tree, renames or {}, retired, accepted, rewrites)
        self._add(self.migrations, "migration", name, declared)

    def partition(
        self,
        *,
        by: Callable[[Any], object],
        everywhere: type[Signal] | list[type[Signal]] | tuple[type[Signal], ...] = (),
    ) -> None:
        """Say how signals divide among partitions on Temporal. Each is a whole unit of its own.

        `by` takes a signal and names its partition. A signal in `everywhere` goes to all of them.
        """
        if self.partitioning:
            raise DefinitionError(f"unit {self.name} declares its partitions twice. Keep one.")
        signals = (*everywhere,) if isinstance(everywhere, list | tuple) else (everywhere,)
        self._change("its partitions")
        self.partitioning = Partitioning(by, signals)

    def _add_reducer(self, new: Reducer) -> None:
        for old in self.reducers:
            if old.on is new.on and is_declared_again(old.function, new.function):
                raise DefinitionError(
                    f"unit {self.name} has the reducer '{title_of(new.function)}' twice, so a "
                    f"signal would count twice. Remove or rename one. {_RAN_TWICE}"
                )
        self._change(f"the reducer '{title_of(new.function)}'")
        self.reducers.append(new)

    def _add_rule(self, function: F, name: str | None, tools: tuple[Tool, ...], reason: str) -> F:
        called = name or title_of(function)
        require_words(f"rule {called}", reason)
        self._add(self.rules, "rule", called, Rule(called, function, tools, reason))
        return function

    def _add(self, parts: dict[str, Part], kind: str, name: str, part: Part) -> Part:
        if not isinstance(name, str) or not name:
            raise DefinitionError(f"unit {self.name}: a {kind} needs a name, not {name!r}.")
        if name in parts:
            raise DefinitionError(
                f"unit {self.name} has two {kind}s named '{name}'. Rename one. {_RAN_TWICE}"
            )
        self._change(f"the {kind} '{name}'", is_read_last=parts is self.migrations)
        parts[name] = part
        return part

    def _change(self, what: str, *, is_read_last: bool = False) -> None:
        if self.is_being_built and not is_read_last:
            raise DefinitionError(
                f"it declares {what} while the unit is being built, which is too late for that "
                "to hold. Declare it outside the tree's function."
            )
        self.built = None


def _budgets_of(where: str, spends: Any) -> tuple[tuple[Budget, Decimal | None], ...]:
    budgets = [*spends] if isinstance(spends, Iterable) else [spends]
    are_budgets = all(isinstance(budget, Budget) for budget in budgets)
    require(are_budgets, where, "spends", spends, "Give a budget, or a list of them.")
    try:
        return tuple(
            (b, amount_of(spends[b]) if isinstance(spends, Mapping) else None) for b in budgets
        )
    except ValueError as error:
        raise DefinitionError(f"{where}: in spends, {error}.") from None


def _signal_of(reducer: Function) -> type[Signal]:
    kinds = [parameter.annotation for parameter in required_parameters(reducer)]
    signals = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Signal)]
    if len(signals) != 1:
        raise DefinitionError(
            f"reducer {title_of(reducer)}: which signal does it take? "
            "Annotate one parameter with a bt.Signal class, or pass on=."
        )
    return signals[0]
