"""A node's place in a built tree: its path, what its functions may ask for, what holds there.

It is the `bt.Site` that nodes get, and the members that they use are described there.
"""

from collections.abc import Callable, Iterator, Sequence
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from py_trees import decorators
from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.kernel.build.adapters import StateAdapter
from bt_exec.kernel.build.binder import clock_offers
from bt_exec.kernel.build.contracts import require_prices
from bt_exec.kernel.build.fingerprint import digest
from bt_exec.kernel.build.registry import Registry
from bt_exec.kernel.build.run_reads import run_reads
from bt_exec.kernel.build.switch_policy import SwitchPolicy, unit_wide
from bt_exec.kernel.state.signal_buffer import SignalBuffer
from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import THE_USER, Approval, Authority
from bt_exec.model.binding import Bound, Function, Offer
from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.declarations import Reflex, TreeDeclaration
from bt_exec.model.errors import DefinitionError
from bt_exec.model.formula import Property
from bt_exec.model.signal import Envelope, Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.model.values.codec import Codec
from bt_exec.sdk.back import Dwell, Rearm
from bt_exec.sdk.node import Node
from bt_exec.sdk.session import Service
from bt_exec.sdk.site import A_DAY, Scope

Only = Callable[[Tool], bool] | None

_REPLACEMENTS = {
    decorators.Repeat: "bt.Repeat",
    decorators.Retry: "bt.Retry",
    decorators.ForEach: "bt.ForEach",
    decorators.Timeout: "bt.Deadline",
}


class Alternative(NamedTuple):
    """A child of a Selector, with the parts of it that begin anew when its condition turns."""

    site: "Site"
    parts: list["Site"]
    heads: list["Site"]
    """The topmost nodes that call, or keep a failure of what does. Its guards come before them."""


class Command(NamedTuple):
    """A harmless action, which is in force until the waits that follow it are over."""

    position: int
    """That of the step which holds it, in the Sequence whose earlier steps may overrule it."""
    step: "Site"
    calls: list["Site"]
    followers: list["Site"]
    """The leaves after it or beside it, up to the first effect that comes after a wait."""


class Site:
    """The attributes set below from `parent` are inherited, and `enclose` may change them."""

    adapter: StateAdapter

    def __init__(
        self,
        registry: Registry,
        tree: TreeDeclaration,
        node: Behaviour,
        path: str,
        parent: "Site | None",
    ) -> None:
        self._registry = registry
        self._tree = tree
        self._is_response = tree.name in registry.unit.reflexes
        self.node = node
        self.path = path
        self.parent = parent
        self.children: list[Site] = []
        self.traits: dict[str, Any] = {"kind": type(node).__name__}
        self.facts: dict[str, Any] = {}
        self.is_grafted = False
        self.is_a_job = False
        self.tool: Tool | None = None
        self.tools: list[Tool] = []
        self.takes_back = False
        self.may_repeat = False
        self.perishes = False
        """Its call may be dropped when a newer one takes its place."""
        self.may_commit = False
        """It is a `turn_of` that may call something costly."""
        self.alternatives: dict[int, Alternative] = {}
        """Of a Selector: those that act again when their condition turns, by position."""
        self.commands: list[Command] = []
        """Of a Sequence with no memory: those that an earlier step's reaction may overrule."""
        self.is_reactive = False
        """It holds such a Selector, and nothing that cannot be repeated."""
        self.skips_conditions = False
        """It may finish without asking such conditions, though the next tick would ask them."""
        self.approval: Approval | None = None
        self.judges: tuple[Node, ...] = ()
        """The nodes above, nearest first, whose `judge` sees its call at the gate."""
        self.approvers: dict[str, str] = {}
        """For each tool that it calls or may call with an approval, the role that is asked."""
        self.answer: Codec | None = None
        self.role, self.answer_within = "", 0
        self.awaited: set[type[Signal]] = set()
        self.service: Service | None = None
        self.ticket, self.mark = 0, ""
        self.fields_set: set[str] = set()
        self.change: Bound | None = None
        self.functions: list[Bound] = []
        self.keeps_turns = False
        """It is a loop's child whose turns may be taken again, as a call in it may be undone."""

        self.own_state: Codec | None = None
        self.is_a_scope = False
        """Beneath it, the state and the blackboard are its own."""

        self.scope: Site | None = parent and (parent if parent.is_a_scope else parent.scope)
        self.state: type[BaseModel] | None = parent.state if parent else tree.state
        self.offers: tuple[Offer, ...] = parent.offers if parent else self._offers_of_the_tree()
        self.authorities: tuple[Authority, ...] = parent.authorities if parent else ()
        self.allowances: tuple[tuple[Site, Allowance], ...] = parent.allowances if parent else ()
        self.immediate: bool = parent.immediate if parent else False
        self.undoable: bool = parent.undoable if parent else False
        self.is_a_clean_up: bool = parent.is_a_clean_up if parent else False
        self.turn_of: Site | None = parent.turn_of if parent else None
        """The child of the nearest loop above whose calls perish."""
        self.has_a_user: bool = parent.has_a_user if parent else False
        self.no_reasoner: str = parent.no_reasoner if parent else ""
        self._may_judge: tuple[tuple[Node, Only], ...] = parent._may_judge if parent else ()
        self.loops: tuple[Node, ...] = parent.loops if parent else ()
        self.bodies: tuple[Site, ...] = parent.bodies if parent else ()
        """The sites at or above it whose parent is a loop that an undo would start over."""
        above = parent and parent.node
        if isinstance(above, Node) and type(above).activation is not Node.activation:
            self.loops += (above,)
            self.bodies += (self,) if above.starts_over and self.undoable else ()
        if parent and parent.is_a_scope:
            self._enter(parent)
        if parent is None:
            self.authorities = (tree.authority,) if tree.authority else ()
            self.no_reasoner = "a reflex" if self._is_response else ""

    # Where it is

    @property
    def unit(self) -> Unit:
        return self._registry.unit

    @property
    def is_standing(self) -> bool:
        return self._tree.on is None and not self._is_response

    @property
    def is_an_outermost_body(self) -> bool:
        """It is the child of a loop that has no loop above it."""
        return self.parent is not None and self.loops == (self.parent.node,)

    @property
    def turns(self) -> list[int | None]:
        return [loop.activation() for loop in self.loops]

    def ancestors(self) -> Iterator["Site"]:
        site = self.parent
        while site is not None:
            yield site
            site = site.parent

    def each(self) -> Iterator["Site"]:
        """This one and all that were built beneath it."""
        yield self
        for child in self.children:
            yield from child.each()

    def each_tool(self) -> Iterator[Tool]:
        return (tool for site in self.each() for tool in (site.tool, *site.tools) if tool)

    @property
    def is_harmless_to_repeat(self) -> bool:
        return all(tool.is_harmless_to_repeat for tool in self.each_tool())

    @property
    def is_a_recovery(self) -> bool:
        """It is a harmless alternative, after ones that hold only what may be tried again."""
        assert self.parent is not None
        earlier = self.parent.children[: self.parent.children.index(self)]
        return self.is_harmless_to_repeat and all(site._may_be_tried_again for site in earlier)

    @property
    def _may_be_tried_again(self) -> bool:
        is_a_job = self.is_a_job or (self.tool and self.awaited)
        if is_a_job or self.is_harmless_to_repeat:
            return True
        return not (self.tool or self.tools) and all(c._may_be_tried_again for c in self.children)

    def contains(self, path: str) -> bool:
        top = self.path
        return path.startswith(top) and (len(path) == len(top) or path[len(top)] == "/")

    def error(self, problem: str) -> DefinitionError:
        return DefinitionError(f"{self.path}: {problem}")

    # What its functions get

    def bind(
        self, function: Function, *, subject: str | None = None, also: Sequence[Offer] = ()
    ) -> Bound:
        bound = self._registry.bind(function, (*self.offers, *also), self.path, subject)
        self.functions.append(bound)
        return bound

    def state_field(self, name: str | None, kind: type | None = None) -> Any:
        if name is None:
            return Any
        if (state := self.state) is None or name not in state.model_fields:
            owner = state.__name__ if state else f"the {'sub' * bool(self.scope)}tree's state="
            raise self.error(f"into='{name}' names no field. Add it to {owner}.")
        self.fields_set.add(name)
        declared = state.model_fields[name].annotation
        if kind is not None and not _may_hold(declared, kind):
            raise self.error(
                f"into='{name}' gets a {kind.__name__}, which {state.__name__}.{name} cannot hold. "
                f"Declare it as {kind.__name__} | None."
            )
        return declared

    # What it declares

    def calls(
        self,
        tool: Tool,
        approval: Approval | None = None,
        *,
        again: bool = False,
        perishes: bool = True,
        takes_back: bool = False,
    ) -> None:
        self._check_call(tool, approval)
        if self.tool is not None:
            raise self.error(
                f"it calls {self.tool.name} already, and a node makes one call. "
                f"Give it a child for each call, such as bt.Act({tool.name})."
            )
        if self._registry.provided.get(tool.name) is tool:
            self.authorities, self.allowances = (), self.allowances if tool.prompt else ()
        if takes_back:
            self.takes_back = True
            self.authorities, self.allowances, self._may_judge = (), (), ()
        if not isinstance(again, bool):
            raise self.error(f"again is {again!r}. Give True or False.")
        self.tool, self.approval, self.may_repeat = tool, approval, again
        if self.turn_of and tool.is_costly:
            self.turn_of.may_commit = True
        self.perishes = perishes and tool.is_harmless_to_repeat and not self.is_a_clean_up
        self.judges = tuple(node for node, only in self._may_judge if only is None or only(tool))
        if self.answer:
            self.traits["answer"] = self.answer.shape
        self.traits |= {
            "tool": tool.name,
            "tool version": tool.version,
            "schema": f"{tool.arguments.shape} {tool.result.shape}",
        }

    def may_call(self, tool: Tool, approval: Approval | None = None) -> None:
        self._check_call(tool, approval)
        self.tools.append(tool)

    def asks(self, role: str, answer: Any, *, within: Duration = A_DAY) -> None:
        self._registry.require_role(role, self.path)
        self.refuse_stock_loops("a question")
        if self.answer is not None:
            raise self.error("a node asks one question. Give it a child for each.")
        self.answer = Codec(answer, f"{self.path}: the answer")
        self.role, self.answer_within = role, positive_span(within, f"{self.path}: within")
        self.traits["answer" if self.tool else "schema"] = self.answer.shape

    def awaits(self, signal: type[Signal], fields: Sequence[str]) -> SignalBuffer:
        buffer = self._registry.buffer(signal, fields, self.path)
        self.traits["signal"] = buffer.type
        self.awaited.add(signal)
        return buffer

    def hears(self, signal: type[Signal], fields: Sequence[str] | None) -> SignalBuffer | None:
        self.has_a_user, tree = True, self._tree
        name = getattr(signal, "__name__", repr(signal))
        if signal is not tree.on:
            if not fields:
                raise self.error(
                    f"whose {name} is it to hear? Give it match=, or start the tree on that signal."
                )
            return self.awaits(signal, fields)
        if fields is not None:
            raise self.error(f"it hears each {name} that has its run's key, so give it no match=.")
        if not tree.again:
            raise self.error(
                f"it hears each {name} that has its run's key, and one that comes as the run ends "
                "must start another. Give the tree key= and again=True."
            )
        self.traits["signal"] = signal.__signal_type__
        self.awaited.add(signal)
        return None

    def serves(self, service: Service) -> None:
        if self._is_response or self.no_reasoner:
            raise self.error(f"an agent may not act in {self.no_reasoner}. Move it out.")
        self.service = service

    def changes_state(self, change: Bound) -> None:
        self.change = change
        self.fields_set.update(self.state.model_fields if self.state else ())

    def keeps(self, state: type[BaseModel] | None) -> None:
        self.is_a_scope, self._own_kind = True, state
        self.own_state = Codec(state, state.__name__, is_a_frame=True) if state else None
        self.traits["schema"] = self.own_state.shape if self.own_state else "no state"

    def samples(self, signal: type[Signal]) -> None:
        self._registry.route(signal, self.path).is_sampled = True
        self.traits["signal"] = signal.__signal_type__

    def switch(self, scope: Scope, back: Rearm | Dwell | None) -> str:
        if scope not in ("run", "unit"):
            raise self.error(f"scope is {scope!r}. Use 'run' or 'unit'.")
        policy = self._switch_policy(scope == "unit", back)
        self.note_settings(policy)
        # Under another switch, a run that is on the fallback would be handed back by no rule.
        self.traits["switch"] = unit_wide(policy.name) if policy.is_unit_wide else "its own"
        if self._registry.switch_policies.setdefault(policy.id, policy) != policy:
            raise self.error(
                f"another unit-wide Simplex is named '{policy.name}', with another back=."
            )
        return policy.id

    def tracks(self, declared: Property) -> None:
        if callable(declared.per) and self._tree.key is None:
            raise self.error(f"'{declared.name}' is kept per key, so give the tree a key=.")
        self._registry.track(declared)

    def require(self, part: Tool | Reflex | Approval) -> None:
        if isinstance(part, Approval):
            self._registry.require_approval(part, self.path)
        elif not isinstance(part, Reflex):
            self._registry.require_own(part, self.path)
        elif self.unit.reflexes.get(part.name) is not part:
            raise self.error("this reflex belongs to another unit. Declare it here.")

    def provide(self, tool: Tool) -> None:
        if tool.effect != "none":
            raise self.error(f"{tool.name} has an effect, so declare it with @unit.tool.")
        self._registry.provide(tool, self.path)

    def note_settings(self, part: object) -> None:
        self._registry.note_settings(part)

    @property
    def takes(self) -> set[str]:
        return {name for function in self.functions for name in function.takes}

    @property
    def may_ask_someone(self) -> bool:
        """A tool's own approval is never asked for if it grants all, or of a response (law 12)."""
        return bool(self.answer or self.approvers) or any(
            tool.approval and tool.grant is not True and (tool.strict or not self._is_response)
            for tool in filter(None, (self.tool, *self.tools))
        )

    @property
    def grafts_anything(self) -> bool:
        """It grows subtrees, and has not said which tools they may call."""
        node = self.node
        return isinstance(node, Node) and type(node).grow is not Node.grow and not self.tools

    # What holds here and beneath

    def offer(self, offer: Offer) -> None:
        self.offers += (offer,)

    def restrict(self, limit: Authority | Allowance) -> None:
        if isinstance(limit, Authority):
            self.authorities += (limit,)
        elif isinstance(limit, Allowance):
            self.allowances += ((self._enclosing()[0], limit),)
        else:
            problem = f"expected a bt.Authority or bt.Allowance, got {limit!r}."
            raise (self.parent or self).error(problem)

    def submit_calls(self, only: Only = None) -> None:
        self._may_judge = ((self._enclosing()[1], only), *self._may_judge)

    def let_calls_perish(self) -> None:
        self._enclosing()
        self.turn_of = self

    def ignore_turns(self) -> None:
        parent, _ = self._enclosing()
        self.loops, self.bodies = parent.loops, parent.bodies

    # Checks

    def refuse_stock_loops(self, what: str, allowed: type | None = None) -> None:
        for site in self.ancestors():
            for stock, replacement in _REPLACEMENTS.items():
                if stock is not allowed and isinstance(site.node, stock):
                    raise self.error(
                        f"stock {stock.__name__} above {what} cannot tell a new try from a "
                        f"plain re-tick. Use {replacement}."
                    )

    def _check_call(self, tool: Tool, approval: Approval | None) -> None:
        self._registry.require_own(tool, self.path)
        self.refuse_stock_loops("a call")
        if tool.prompt and self.no_reasoner:
            raise self.error(f"a reasoner may not be asked in {self.no_reasoner}. Move it out.")
        if approval is not None:
            if not isinstance(approval, Approval):
                raise self.error(f"approval is {approval!r}. Give a bt.Approval.")
            self.require(approval)
            self.approvers[tool.name] = approval.role
        # What follows warns of a call that could never go out. For a graft, the gate says so.
        if self.is_grafted:
            return
        is_exempt = self._is_response and not tool.strict
        self._check_what_the_gate_needs(tool, approval, is_exempt=is_exempt)
        has_authority = approval or tool.approval or tool.grant or is_exempt
        if tool.effect == "irreversible" and not has_authority:
            raise self.error(
                f"{tool.name} is irreversible, and nothing authorises it. Give the tool a grant= "
                "or an approval=, give this node an approval=, or declare a milder effect=."
            )
        closed_by = self._registry.contracts[tool.name].closed_by
        if self.immediate and closed_by and not is_exempt:
            raise self.error(
                f"it must act at once, but the reflex '{closed_by[0]}' can close the scope of "
                f"{tool.name}. Use a tool outside '{tool.scope}' here."
            )

    def _check_what_the_gate_needs(
        self, tool: Tool, approval: Approval | None, *, is_exempt: bool
    ) -> None:
        asked = (approval, None if is_exempt else tool.approval)
        if any(each and each.role == THE_USER for each in asked) and not self.has_a_user:
            raise self.error(f"{tool.name} needs the user's yes, which only a bt.Chat can ask for.")
        for function in (function for each in asked if each for function in each.askers):
            self._registry.contracts[tool.name].asker(function)
            for read in run_reads(function, tool, self.unit):
                if objection := read.objection(self._tree):
                    raise self.error(f"{tool.name} could never be approved: {objection}")
        if any(allowance.cost is not None for _, allowance in self.allowances):
            require_prices(tool, self.path)
        for called in filter(None, (tool, tool.undo if self.undoable else None)):
            for name, reads in self._registry.contracts[called.name].run_reads.items():
                is_asked = name or not (is_exempt or (called is not tool and not called.strict))
                for read in reads if is_asked else ():
                    if objection := read.objection(self._tree):
                        raise self.error(f"{called.name} could never be called: {objection}")

    def _enclosing(self) -> tuple["Site", Node]:
        if self.parent is None or not isinstance(self.parent.node, Node):
            raise self.error("only its parent may set that, in enclose().")
        return self.parent, self.parent.node

    def _enter(self, scope: "Site") -> None:
        self.state = scope._own_kind
        own = Offer("state", self.state, lambda context: context.state_in(scope))
        others = tuple(offer for offer in self.offers if offer.name != "state")
        self.offers = (*others, own) if self.state else others

    def _offers_of_the_tree(self) -> tuple[Offer, ...]:
        tree = self._tree
        offers = (self._registry.world_offer, *clock_offers(), Offer("why"), Offer("switches"))
        state = (Offer("state", tree.state),) if tree.state else ()
        signal = (Offer("signal", tree.on), Offer("envelope", Envelope)) if tree.on else ()
        return (*offers, *state, *signal)

    def _switch_policy(self, is_unit_wide: bool, back: Rearm | Dwell | None) -> SwitchPolicy:
        registry, name = self._registry, self.node.name
        identity = (name if is_unit_wide else f"/{self.path}", name, is_unit_wide)
        if back is None:
            return SwitchPolicy(*identity, "never")
        if isinstance(back, Rearm):
            if back.role is not None:
                registry.require_role(back.role, self.path)
            return SwitchPolicy(*identity, "rearm", back.role)
        if not isinstance(back, Dwell):
            raise self.error(f"back is {back!r}. Give None, bt.Rearm() or bt.Dwell(...).")
        when = registry.bind(back.when, [registry.world_offer, *clock_offers()], self.path, "world")
        time = positive_span(back.time, f"{self.path}: the dwell")
        return SwitchPolicy(
            *identity, "dwell", None, time, digest(back.when), when, self._tree.poll
        )


def within(path: str, top: str) -> bool:
    return path.startswith(top) and (len(path) == len(top) or path[len(top)] == "/")


def _may_hold(declared: Any, kind: type) -> bool:
    outer = get_origin(declared) or declared
    if outer in (Union, UnionType):
        return any(_may_hold(option, kind) for option in get_args(declared))
    try:
        return outer in (Any, Annotated) or issubclass(kind, outer)
    except TypeError:
        return True  # Not a plain class, so only a value can tell.
