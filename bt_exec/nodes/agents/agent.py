"""Agent: a reasoner in a loop with tools. It proposes each call, and the gate decides (law 18)."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import ValidationError

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval
from bt_exec.model.errors import DefinitionError, describe, require
from bt_exec.model.reasoner import Note, Observation, ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.ask import require_prompt
from bt_exec.nodes.agents.conversation import USUAL_ALLOWANCE, Conversation, Turn
from bt_exec.nodes.agents.tool_search import FIND_TOOLS, Query, ToolIndex
from bt_exec.nodes.agents.toolbox import (
    Permission,
    Toolbox,
    cut_to_size,
    for_the_reasoner,
    why_for_the_reasoner,
)
from bt_exec.nodes.leaves.act import Act, Arguments, arguments_of
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, CallView, JsonText, Misfit, Site

MOST_TOOLS_SHOWN = 20


class Agent(Conversation):
    """Asks `prompt` about `case` until it answers, making the calls that it proposes in order.

    `tools` is the allowlist. With the permission "read-only" it may call only those that have
    no effect; with "ask", each other call needs the approval in `asks`; with "act", each is on
    its tool's own terms. To it, each of its `delegates` is one more tool. The answer goes `into`
    the state. It fails when its allowance, or the prompt's tries, are used up.

    `bind` maps names of parameters to functions that give their values, in place of the model.
    `keeps` maps tools to the fields of the state that get their results.
    """

    may_be_a_delegate: ClassVar[bool] = True

    @dataclass
    class Memory(Conversation.Memory):
        is_briefed: bool = False
        delegates: dict[str, str] = field(default_factory=dict)
        """The path of each, by the name that the reasoner was told, which outlives a renaming."""
        uses: int = 0
        used: int = 0
        """Of the `uses` that the last turn proposed, this many have been dealt with."""
        found: tuple[str, ...] = ()
        was_rewound: bool = False

    def __init__(
        self,
        prompt: Tool,
        case: Arguments = None,
        *,
        tools: Iterable[Tool] = (),
        permission: Permission = "read-only",
        asks: Approval | None = None,
        bind: Mapping[str, object] | None = None,
        keeps: Mapping[Tool, str] | None = None,
        delegates: Iterable["Agent"] = (),
        allowance: Allowance = USUAL_ALLOWANCE,
        into: str | None = None,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        name = name or getattr(prompt, "name", "agent")
        listed = [*delegates] if isinstance(delegates, Iterable) else [None]
        are_agents = all(isinstance(each, Agent) and each.may_be_a_delegate for each in listed)
        require(are_agents, name, "delegates", delegates, "List bt.Agent nodes.")
        self._delegates = {each.name: each for each in listed if each}
        self._turn = Turn(prompt, may_use_tools=True)
        children = [self._turn, *filter(None, listed)]
        toolbox = Toolbox(name, tools, permission, asks, bind, keeps)
        super().__init__(name, children, toolbox, allowance, version)
        self.prompt = prompt
        self._given = case
        self._into = into

    def prepare(self, site: Site) -> None:
        require_prompt(self.prompt, site)
        site.state_field(self._into, self.prompt.result_type)
        if isinstance(above := self.parent, Agent):
            if self._given is not None:
                raise site.error("a delegate's case comes from the agent above it. Give it none.")
            self.toolbox.narrow_to(above.toolbox, site)
            self.case = lambda _: above.arguments(self.prompt)
        else:
            self.case = arguments_of(self.prompt, self._given, site)
        bound, inherited = (
            self.toolbox.bound,
            above.toolbox.bound if isinstance(above, Agent) else None,
        )
        bound.prepare(site, self._may_be_bound(), inherited)
        self.toolbox.declare(site)
        self._specs = [*map(bound.spec_of, site.tools)]
        self._index = ToolIndex(self._specs) if len(self._specs) > MOST_TOOLS_SHOWN else None
        names = Counter([*self.toolbox.tools, *self._delegates, self.prompt.name, FIND_TOOLS.name])
        name, count = names.most_common(1)[0]
        if count > 1:
            raise site.error(f"two of the things that it can call are named '{name}'. Rename one.")

    def enclose(self, child: Site) -> None:
        super().enclose(child)
        if isinstance(child.node, Agent):
            beneath = (node.prompt for node in child.node.iterate() if isinstance(node, Turn))
            child.restrict(self.toolbox.authority(*beneath))
        elif child.node is not self._turn:
            child.restrict(self.toolbox.authority())

    def grow(self, data: str | list[Any]) -> Behaviour:
        """Any tool of the unit gets a node, so that it is the gate that refuses a forbidden one.

        Its further calls beside the first have a node each, with their number among them.
        """
        name, number = (data, 0) if isinstance(data, str) else data
        if (tool := self.site.unit.tools.get(name)) is None:
            raise DefinitionError(f"there is no tool named {name}")
        approval, label = self.toolbox.approval_for(tool), f"{name} ({number + 1})"
        return Act(
            tool,
            lambda: self.arguments(tool, number),
            approval=approval,
            name=label if number else name,
        )

    def arguments(self, tool: Tool, number: int = 0) -> JsonText | Misfit:
        """Of the use in hand, or of the one of this `number` among the next uses of its tool."""
        ahead = 0
        if tool.name in self.toolbox.tools:
            uses = range(self.memory.uses - self.memory.used)
            ahead = [n for n in uses if self._use(n)["tool"] == tool.name][number]
        return self.toolbox.bound.added_to(tool, self._written(ahead), self.context)

    def update(self) -> Status:
        if reason := self.out_of_time():
            return self.fail(reason)
        if not self.memory.is_briefed:
            self._brief()
        return self._work()

    def _may_be_bound(self) -> list[Tool]:
        return [*self.toolbox.tools.values(), *(each.prompt for each in self._delegates.values())]

    def _work(self) -> Status:
        """Until the reasoner answers."""
        memory = self.memory
        while True:
            while memory.used < memory.uses:
                if not self._carry_out(self._use()):
                    return RUNNING
            if memory.was_rewound:
                self._tell_what_was_undone()
            if (status := self._consult()) is not SUCCESS:
                return status
            reply = self._turn.reply
            if (uses := reply.uses()) is None:
                self._take_answer(reply)
                return SUCCESS
            for index, use in enumerate(uses):
                self.context.stash(self, f"use {index}", use)
            memory.uses, memory.used = len(uses), 0
            self.end_turn(self._turn)

    def _consult(self) -> Status:
        return self.step(self._turn)

    def _take_answer(self, reply: CallView) -> None:
        self.context.stash(self, "answer", reply.shown())
        self.context.store(self._into, reply.result)
        self.end_turn(self._turn)

    def rewind(self) -> None:
        """Its later turns rested on what was undone, so it is told, and goes on from there."""
        super().rewind()
        self.memory.was_rewound = True

    def follow_renaming(self, new: Callable[[str], str]) -> None:
        self.memory.delegates = {name: new(path) for name, path in self.memory.delegates.items()}

    def _delegate(self, name: str) -> "Agent | None":
        path = self.memory.delegates.get(name)
        return next((each for each in self._delegates.values() if each.site.path == path), None)

    def _brief(self) -> None:
        for spec in [FIND_TOOLS] if self._index else self._specs:
            self.tell(spec)
        for name, delegate in self._delegates.items():
            self.tell(replace(self.toolbox.bound.spec_of(delegate.prompt), name=name))
            self.memory.delegates[name] = delegate.site.path
        self.memory.is_briefed = True

    def _use(self, ahead: int = 0) -> dict[str, str]:
        use: dict[str, str] = self.context.stashed(self, f"use {self.memory.used + ahead}")
        return use

    def _written(self, ahead: int) -> str:
        return self._use(ahead)["arguments"] or "{}"

    def _carry_out(self, use: dict[str, str]) -> bool:
        """Returns whether the use has been dealt with."""
        context, name = self.context, use["tool"]
        if self._index and name == FIND_TOOLS.name:
            return self._find(self._index)
        if len(reads := self._next_reads()) > 1:
            return self._read_side_by_side(reads)
        try:
            child = self._delegate(name) or context.subtrees.graft(self, name)
        except DefinitionError:
            return self._observe(refusal=f"there is no tool named {name}")
        assert isinstance(child, Act | Agent)
        if self.memory.was_rewound and not self._must_finish(child):
            return self._observe(refusal="it is not in effect, because the work was undone")
        status = self.step(child)
        if status is RUNNING or not context.subtrees.is_calm(child):
            return False
        return self._observe(*self._outcome_of(child))

    def _next_reads(self) -> list[str]:
        """The tools of the next uses, for as long as none can bear on another."""
        memory, toolbox, names = self.memory, self.toolbox, []
        for ahead in () if memory.was_rewound else range(memory.uses - memory.used):
            tool = toolbox.tools.get(name := self._use(ahead)["tool"])
            if tool is None or tool.effect != "none" or name in toolbox.keeps:
                break
            names.append(name)
        return names

    def _read_side_by_side(self, names: list[str]) -> bool:
        """Nothing is told until all have ended, since that would make their calls new."""
        context, outcomes = self.context, []
        for place, name in enumerate(names):
            number = names[:place].count(name)
            child = context.subtrees.graft(self, [name, number] if number else name)
            assert isinstance(child, Act)
            if context.calls.of(child) is None:
                context.subtrees.renew(child)
            if self.run(child) is not RUNNING and context.subtrees.is_calm(child):
                outcomes.append((child, context.why))
        self.memory.is_in_a_step = True
        if len(outcomes) < len(names):
            return False
        for outcome in [self._outcome_of(child, why) for child, why in outcomes]:
            self._observe(*outcome)
        return True

    def _outcome_of(self, child: "Act | Agent", why: str = "") -> tuple[Any, str | None]:
        """Its result, or else its refusal."""
        context = self.context
        if child.status is FAILURE:
            return None, why_for_the_reasoner(child, context, why)
        if isinstance(child, Agent):
            return cut_to_size(context.stashed(child, "answer")), None
        call = context.calls.of(child)
        assert call is not None
        self.toolbox.keep(call, context)
        return for_the_reasoner(child, call, self.toolbox), None

    def _must_finish(self, child: "Act | Agent") -> bool:
        """Whether it was under way when the work was undone, and has something to report."""
        if isinstance(child, Agent):
            return self.memory.is_in_a_step and (not child.is_fresh or child.memory.is_briefed)
        call = self.context.calls.of(child)
        return call is not None and call.status is SUCCESS

    def _find(self, index: ToolIndex) -> bool:
        try:
            found: list[ToolSpec] = index.find(Query.model_validate_json(self._written(0)).query)
        except ValidationError as error:
            return self._observe(refusal=describe(error))
        for spec in found:
            if spec.name not in self.memory.found:
                self.memory.found += (spec.name,)
                self.tell(spec)
        return self._observe([spec.name for spec in found])

    def _observe(self, result: Any = None, refusal: str | None = None) -> bool:
        use = self._use()
        outcome = {"result": result} if refusal is None else {"refusal": refusal}
        self.context.record(self, "agent.told", tool=use["tool"], **outcome)
        turn = self.memory.turn - 1
        self.tell(Observation(turn, use["tool"], use["arguments"], result, refusal))
        self.memory.used += 1
        return True

    def _tell_what_was_undone(self) -> None:
        undone = [
            {"tool": call.tool, "arguments": self.toolbox.shown_arguments(call)}
            for call in self.context.calls.undone(self)
        ]
        self.tell(Note("These calls have been undone. Do the work again.", undone))
        self.memory.was_rewound = False
