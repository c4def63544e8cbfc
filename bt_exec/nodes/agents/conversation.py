"""What Agent and Plan share: a reasoner that is asked again and again, and told what happened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.allowance import Allowance
from bt_exec.model.reasoner import HistoryRow, ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.ask import require_prompt
from bt_exec.nodes.agents.toolbox import Toolbox
from bt_exec.nodes.control.limited import Limited
from bt_exec.sdk import FAILURE, CallView, Context, Facts, Node, Place, Site, Transcript, validated

USUAL_ALLOWANCE = Allowance()


class Conversation(Limited):
    """A child's call is tied to all that was said before it, and is new whenever that differs."""

    @dataclass
    class Memory(Limited.Memory, Place):
        is_in_a_step: bool = False

    case: Callable[[Context], object]

    def __init__(
        self,
        name: str,
        children: Sequence[Behaviour],
        toolbox: Toolbox,
        allowance: Allowance,
        version: int,
    ) -> None:
        allowance = USUAL_ALLOWANCE if allowance is None else allowance
        super().__init__(name, children, allowance, version)
        self.toolbox = toolbox
        self._terms = toolbox.terms()

    @property
    def tools(self) -> list[Tool]:
        """For a diagram of a subtree that is in no unit yet."""
        return self.toolbox.within(self.toolbox.authority())

    @property
    def transcript(self) -> Transcript:
        return self.context.transcript(self, self.memory)

    @property
    def withheld(self) -> tuple[int, int] | None:
        """The rows that the request in hand leaves out."""
        return None

    def activation(self) -> int:
        return int(self.memory.trace + self.memory.turn)

    def tell(self, row: ToolSpec | HistoryRow) -> None:
        self.transcript.add(row)
        self.memory.is_in_a_step = False

    def step(self, child: Behaviour) -> Status:
        """Tick a child, as new if the conversation has moved on since it last ran."""
        if not self.memory.is_in_a_step:
            self.context.subtrees.renew(child)
            self.memory.is_in_a_step = True
        return self.run(child)

    def end_turn(self, turn: "Turn") -> None:
        self.transcript.end_turn(turn)
        self.memory.is_in_a_step = False

    def fixed_case(self, prompt: Tool) -> object:
        """The same in every turn, whatever becomes of the state or the world."""
        context = self.context
        if (text := context.stashed(self, "case")) is None:
            given = self.case(context)
            try:
                text = prompt.arguments.dump(validated(prompt, given))
            except Exception:
                return given  # The gate refuses it, with the reason.
            context.stash(self, "case", text)
        return prompt.arguments.load(text)


class Turn(Node):
    """One reply of the reasoner. It succeeds when the reply is recorded."""

    parent: Conversation

    def __init__(self, prompt: Tool, *, may_use_tools: bool) -> None:
        super().__init__(getattr(prompt, "name", "ask"))
        self.prompt = prompt
        self._may_use_tools = may_use_tools

    @property
    def reply(self) -> CallView:
        call = self.context.calls.of(self)
        assert call is not None
        return call

    def diagram_facts(self) -> Facts:
        return {"family": "reasoner"}

    def prepare(self, site: Site) -> None:
        require_prompt(self.prompt, site)
        site.calls(self.prompt)

    def update(self) -> Status:
        owner = self.parent
        call = owner.transcript.consult(
            self,
            lambda: owner.fixed_case(self.prompt),
            may_use_tools=self._may_use_tools,
            without=owner.withheld,
        )
        return self.fail(call.reason) if call.status is FAILURE else call.status
