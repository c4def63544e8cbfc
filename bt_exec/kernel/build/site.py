"""A node's place in a built tree: its path, what its functions may ask for, what holds there."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from py_trees import decorators
from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval, Authority
from bt_exec.model.binding import Bound, Function, Offer
from bt_exec.model.errors import DefinitionError
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import Codec
from bt_exec.sdk.node import Node

if TYPE_CHECKING:
    from bt_exec.kernel.build.adapters import StateAdapter
    from bt_exec.kernel.build.tree import Tree
    from bt_exec.kernel.state.signal_buffer import SignalBuffer

_REPLACEMENTS = {
    decorators.Repeat: "bt.Repeat",
    decorators.Retry: "bt.Retry",
    decorators.ForEach: "bt.ForEach",
    decorators.Timeout: "bt.Deadline",
}


class Site:
    """A node gets its own in `prepare`, and each child's in `enclose`.

    The attributes set below from `parent` are inherited, and `enclose` may change them.
    """

    adapter: "StateAdapter"

    def __init__(self, tree: "Tree", node: Behaviour, path: str, parent: "Site | None") -> None:
        self.tree = tree
        self.node = node
        self.path = path
        self.parent = parent
        self.traits: dict[str, Any] = {"kind": type(node).__name__}
        """What must stay the same for a run that has reached this node to go on (law 21)."""
        self.facts: dict[str, Any] = {}
        """What a diagram may say of the node, as JSON values. No run depends on them."""
        self.is_grafted = False
        self.tool: Tool | None = None
        self.tools: list[Tool] = []
        """The tools that the subtrees it grafts may call."""
        self.approval: Approval | None = None
        self.approvers: dict[str, str] = {}
        """For each tool that it calls or may call with an approval, the role that is asked."""
        self.answer: Codec | None = None

        self.offers: tuple[Offer, ...] = parent.offers if parent else tree.offers
        self.authorities: tuple[Authority, ...] = parent.authorities if parent else ()
        self.allowances: tuple[tuple[Site, Allowance], ...] = parent.allowances if parent else ()
        self.immediate: bool = parent.immediate if parent else False
        """Calls here have slots of their own, and do not wait for what they replace to unwind."""
        self.undoable: bool = parent.undoable if parent else False
        """A saga above may undo the calls here."""
        self.no_reasoner: str = parent.no_reasoner if parent else ""
        """If set, the kind of place this is, in which a reasoner is a definition error."""
        self.judges: tuple[Node, ...] = parent.judges if parent else ()
        """The nodes above, nearest first, whose `judge` sees each call here at the gate."""
        self.loops: tuple[Node, ...] = parent.loops if parent else ()
        above = parent and parent.node
        if isinstance(above, Node) and type(above).activation is not Node.activation:
            self.loops += (above,)

    @property
    def may_come_again(self) -> bool:
        """A loop in a saga goes over its turns again after an undo, with nodes' memory wiped."""
        return bool(self.loops) and self.undoable

    def error(self, problem: str) -> DefinitionError:
        return DefinitionError(f"{self.path}: {problem}")

    def ancestors(self) -> Iterator["Site"]:
        site = self.parent
        while site is not None:
            yield site
            site = site.parent

    def contains(self, path: str) -> bool:
        return within(path, self.path)

    def bind(self, function: Function, *, subject: str | None = None) -> Bound:
        """Match a user's function to what is on offer here. Call the result with the context."""
        return self.tree.program.bind(function, self.offers, self.path, subject)

    def offer(self, offer: Offer) -> None:
        self.offers += (offer,)

    def state_field(self, name: str | None) -> None:
        """Check that the run's state has a field `name` to store into."""
        state: type[BaseModel] | None = self.tree.declaration.state
        if name is not None and (state is None or name not in state.model_fields):
            owner = state.__name__ if state else "the tree's state="
            raise self.error(f"into='{name}' names no field. Add it to {owner}.")

    def calls(self, tool: Tool, approval: Approval | None = None) -> None:
        """Declare that this node calls `tool`. An `approval` adds to what the tool asks."""
        self._check_call(tool, approval)
        self.tool, self.approval = tool, approval
        self.traits |= {
            "tool": tool.name,
            "tool version": tool.version,
            "schema": f"{tool.arguments.shape} {tool.result.shape}",
        }

    def may_call(self, tool: Tool, approval: Approval | None = None) -> None:
        """Declare that a subtree which this node grafts may call `tool`, to have it checked now."""
        self._check_call(tool, approval)
        self.tools.append(tool)

    def asks(self, role: str, answer: Any) -> None:
        """Declare that this node asks someone in `role` for a value of the type `answer`."""
        self.tree.program.require_role(role, self.path)
        self.refuse_stock_loops("a question")
        self.answer = Codec(answer, f"{self.path}: the answer")
        self.traits["schema"] = self.answer.shape

    def awaits(self, signal: type[Signal], fields: Sequence[str]) -> "SignalBuffer":
        """Declare that this node waits for a `signal` with certain values in `fields`."""
        buffer = self.tree.program.buffer(signal, fields, self.path)
        self.traits["signal"] = buffer.type
        return buffer

    def samples(self, signal: type[Signal]) -> None:
        """Declare that this node looks at the newest `signal`, so that it is kept."""
        self.tree.program.route(signal, self.path).is_sampled = True
        self.traits["signal"] = signal.__signal_type__

    def refuse_stock_loops(self, what: str, allowed: type | None = None) -> None:
        for site in self.ancestors():
            for stock, replacement in _REPLACEMENTS.items():
                if stock is not allowed and isinstance(site.node, stock):
                    raise self.error(
                        f"stock {stock.__name__} above {what} cannot tell a new try from a "
                        f"plain re-tick. Use {replacement}."
                    )

    def _check_call(self, tool: Tool, approval: Approval | None) -> None:
        self.tree.program.require_own(tool, self.path)
        self.refuse_stock_loops("a call")
        if tool.prompt and self.no_reasoner:
            raise self.error(f"a reasoner may not be asked in {self.no_reasoner}. Move it out.")
        if approval is not None:
            if not isinstance(approval, Approval):
                raise self.error(f"approval is {approval!r}. Give a bt.Approval.")
            self.tree.program.require_role(approval.role, self.path)
            self.approvers[tool.name] = approval.role
        # What follows warns of a call that could never go out. For a graft, the gate says so.
        if self.is_grafted:
            return
        is_exempt = self.tree.is_response and not tool.strict
        has_authority = approval or tool.approval or tool.grant or is_exempt
        if tool.effect == "irreversible" and not has_authority:
            raise self.error(
                f"{tool.name} is irreversible, and nothing authorises it. Give the tool a grant= "
                "or an approval=, give this node an approval=, or declare a milder effect=."
            )
        closed_by = self.tree.program.contracts[tool.name].closed_by
        if self.immediate and closed_by and not is_exempt:
            raise self.error(
                f"it must act at once, but the reflex '{closed_by[0]}' can close the scope of "
                f"{tool.name}. Use a tool outside '{tool.scope}' here."
            )


def within(path: str, top: str) -> bool:
    return path.startswith(top) and (len(path) == len(top) or path[len(top)] == "/")
