"""Gateway: an agent that runs elsewhere proposes each call, and the gate decides (law 18)."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.allowance import NO_LIMIT, Allowance
from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.toolbox import Permission, Toolbox
from bt_exec.nodes.control.limited import Limited
from bt_exec.nodes.leaves.act import Act
from bt_exec.sdk import RUNNING, SUCCESS, CallView, Facts, Service, Session, Site, Wanted, stop


class Asked(Act):
    """One call of the caller's."""

    parent: "Gateway"

    def __init__(self, wanted: Wanted, tool: Tool, approval: Approval | None) -> None:
        name = f"{tool.name} #{wanted.number}"
        super().__init__(tool, lambda: self._with_those_bound(), approval=approval, name=name)
        self.wanted = wanted

    def _with_those_bound(self) -> object:
        written = self.parent.session.arguments(self.wanted.number)
        return self.parent.toolbox.bound.added_to(self.tool, written, self.context)


class Gateway(Limited):
    """Makes the calls that `caller` asks for through a session with its run, side by side.

    `caller` is a name, or a function that gives one. It succeeds when they close the session, or
    fails if they give it up. Silence for `idle` ends it too: as a failure where something above
    could undo its work. A repeat of an irreversible call joins it, for `joins_for` after its
    outcome. The other terms are an agent's.
    """

    is_concurrent = True

    @dataclass
    class Memory(Limited.Memory):
        open: dict[str, list[str]] = field(default_factory=dict)
        """The tool and the mark of each call in hand, by its number."""
        silent_at: int | None = None
        was_rewound: bool = False

    def __init__(
        self,
        *,
        caller: str | Function,
        tools: Iterable[Tool],
        permission: Permission = "read-only",
        asks: Approval | None = None,
        bind: Mapping[str, object] | None = None,
        keeps: Mapping[Tool, str] | None = None,
        allowance: Allowance | None = None,
        idle: Duration = timedelta(hours=1),
        joins_for: Duration = timedelta(hours=24),
        name: str = "gateway",
        version: int = 0,
    ) -> None:
        super().__init__(name, [], NO_LIMIT if allowance is None else allowance, version)
        is_named = isinstance(caller, str) or callable(caller)
        require(is_named, name, "caller", caller, "Give a name, or a function that gives one.")
        self.toolbox = Toolbox(name, tools, permission, asks, bind, keeps)
        self._terms = self.toolbox.terms()
        self._caller = caller
        self._idle = positive_span(idle, f"{name}: idle")
        self._joins_for = positive_span(joins_for, f"{name}: joins_for")

    @property
    def tools(self) -> list[Tool]:
        """For a diagram of a subtree that is in no unit yet."""
        return self.toolbox.within(self.toolbox.authority())

    @property
    def session(self) -> Session:
        """Where its calls come from. A subclass that has a source of its own overrides `serve`."""
        return self.context.session

    @property
    def needs_closing(self) -> bool:
        return self.site.undoable

    def prepare(self, site: Site) -> None:
        self.toolbox.bound.prepare(site, self.toolbox.tools.values(), None)
        self.toolbox.declare(site)
        self.serve(site)

    def serve(self, site: Site) -> None:
        if not site.tools:
            raise site.error(
                "it would offer no tool. List some in tools=. Those with an effect need "
                "permission='act', or 'ask' with asks=."
            )
        bound, named = self.toolbox.bound, self._caller
        caller: Callable[[Any], object] = site.bind(named) if callable(named) else lambda _: named
        service = Service(
            specs={tool.name: bound.spec_of(tool) for tool in site.tools},
            hidden={tool.name: [*bound.fields_of(tool)] for tool in site.tools},
            caller=lambda: caller(self.context),
            arguments=lambda tool, written: bound.added_to(tool, written, self.context),
            keeps=self.toolbox.keeps,
            keep=lambda call: self.toolbox.keep(call, self.context),
            idle=self._idle,
            joins_for=self._joins_for,
            is_limited=self.allowance != NO_LIMIT,
            needs_closing=self.needs_closing,
        )
        site.serves(service)

    def enclose(self, child: Site) -> None:
        super().enclose(child)
        child.restrict(self.toolbox.authority())
        if isinstance(child.node, Asked):
            child.ticket = child.node.wanted.number if self.site.service else 0
            child.mark = child.node.wanted.mark

    def diagram_facts(self) -> Facts:
        notes = ["an agent outside", super().diagram_facts().get("note")]
        return {"note": "; ".join(filter(None, notes))} | self.toolbox.diagram_facts()

    def grow(self, data: list[Any]) -> Behaviour:
        wanted = Wanted(*data)
        if (tool := self.site.unit.tools.get(wanted.tool)) is None:
            raise DefinitionError(f"there is no tool named {wanted.tool}")
        return Asked(wanted, tool, self.toolbox.approval_for(tool))

    def update(self) -> Status:
        memory, session = self.memory, self.session
        if reason := self.out_of_time():
            self._turn_away(reason)
            return self.fail(reason)
        if memory.was_rewound:
            memory.was_rewound = False
            if calls := "; ".join(map(self._as_asked, self.context.calls.undone(self))):
                session.tell(f"these calls have been undone: {calls}")
        if reason := session.failure():
            self._turn_away(reason)
            session.end()
            return self.fail(reason)
        was_busy = bool(memory.open)
        for number in [*memory.open]:
            self._carry_on(int(number))
        while wanted := session.take():
            memory.open[str(wanted.number)], was_busy = [wanted.tool, wanted.mark], True
            self._carry_on(wanted.number)
        if was_busy or memory.silent_at is None:
            memory.silent_at = self.context.instant + self._idle
        return RUNNING if memory.open else self._end_if_over(memory.silent_at)

    def settled(self, number: int, call: CallView) -> None:
        """The call is done or refused."""
        if call.status is SUCCESS:
            self.toolbox.keep(call, self.context)

    def halt(self) -> None:
        self._turn_away("the session was stopped before it was sent")
        super().halt()

    def reopen(self) -> None:
        super().reopen()
        self.memory.silent_at = None

    def rewind(self) -> None:
        super().rewind()
        self.memory.was_rewound = True

    def _carry_on(self, number: int) -> None:
        context, open_calls = self.context, self.memory.open
        child = context.subtrees.graft(self, [number, *open_calls[str(number)]])
        if not self.session.is_wanted(number):
            stop(child)
        elif self.run(child) is RUNNING:
            return
        if context.subtrees.is_calm(child):
            if (call := context.calls.of(child)) and call.status is not RUNNING:
                self.settled(number, call)
            context.subtrees.prune(child)
            del open_calls[str(number)]

    def _as_asked(self, call: CallView) -> str:
        return f"{call.tool} {json.dumps(self.toolbox.shown_arguments(call))}"

    def _end_if_over(self, silent_at: int) -> Status:
        failure = self.session.failure()
        if failure is None and not self.context.clock.reached(silent_at):
            return RUNNING
        self.session.end()
        if failure is None and self.needs_closing:
            return self.fail(
                f"its caller was silent for {self._idle / 1e6:g} s, and never finished"
            )
        return self.fail(failure) if failure else SUCCESS

    def _turn_away(self, reason: str) -> None:
        self.memory.silent_at = None
        self.session.turn_away([*map(int, self.memory.open)], reason)
