"""Act: one call of a tool."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

from py_trees.common import Status
from pydantic import BaseModel, ValidationError

from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.errors import Error, describe
from bt_exec.model.tool import Tool
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, CallView, Context, Facts, Node, Site, validated

Arguments = Function | BaseModel | Mapping[str, Any] | None


class Act(Node):
    """Succeeds when its call is done, fails when it is refused, and runs until then.

    `arguments` is a model or a dict, or a function that returns one. Without it, they are the
    fields of the same names in the item of a ForEach, or else in the state or the signal.
    The result goes `into` that field of the state. `approval` adds to what the tool asks.
    An `immediate` call has slots of its own, and does not wait for an aborted saga to unwind.

    After a condition in a `Fallback`, the call is made anew each time that the condition has held
    and stops holding, if that is harmless. With `again`, it is made anew whatever its tool.
    """

    _perishes: ClassVar[bool] = True

    def __init__(
        self,
        tool: Tool,
        arguments: Arguments = None,
        *,
        into: str | None = None,
        approval: Approval | None = None,
        immediate: bool = False,
        again: bool = False,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(name or getattr(tool, "name", "act"), version=version)
        self.tool = tool
        self.approval = approval
        self._given = arguments
        self._into = into
        self._immediate = immediate
        self._again = again

    def prepare(self, site: Site) -> None:
        site.immediate |= self._immediate
        site.calls(self.tool, self.approval, again=self._again, perishes=self._perishes)
        site.state_field(self._into)
        if (
            self.version
            and self._given is None
            and "version" in self.tool.arguments_type.model_fields
        ):
            raise site.error(
                "version= is the node's own, and does not reach the tool. "
                f"Give arguments as a dict: {{'version': {self.version!r}}}."
            )
        self._arguments = arguments_of(self.tool, self._given, site)

    def diagram_facts(self) -> Facts:
        return {"note": "again when its condition turns"} if self._again else {}

    def update(self) -> Status:
        context = self.context
        call = context.calls.make(self, partial(self._arguments, context))
        if (status := call.status) is SUCCESS:
            return self.finish(call)
        return self.fail(call.reason) if status is FAILURE else RUNNING

    def finish(self, call: CallView) -> Status:
        if self._into:
            self.context.store(self._into, call.result)
        return SUCCESS


def arguments_of(tool: Tool, given: Arguments, site: Site) -> Callable[[Context], object]:
    if callable(given):
        bound = site.bind(given)
        return lambda context: tool.unless_misspelt(bound(context))
    if given is not None:
        try:
            validated(tool, tool.unless_misspelt(given))
        except (ValidationError, Error) as error:
            raise site.error(f"its arguments do not fit {tool.name}: {describe(error)}") from None
        return lambda context: given
    fields = tool.arguments_type.model_fields
    required = {name for name, info in fields.items() if info.is_required()}
    offers = {offer.name: offer for offer in site.offers}
    # The state of a Subtree is nearer than the item of a loop around it.
    is_in_a_loop = [o.name for o in site.offers if o.name in ("item", "state")][-1:] == ["item"]
    if fields and is_in_a_loop and offers["item"].kind in (None, dict):
        return offers["item"].get or attrgetter("item")
    for name in ["item"] if is_in_a_loop else ["state", "signal"]:
        available = getattr(offers[name].kind, "model_fields", {}) if name in offers else {}
        if fields.keys() & available.keys() and required <= available.keys():
            return offers[name].get or attrgetter(name)
    if fields and tool.arguments_type is offers["world"].kind:
        raise site.error(
            f"{tool.name} takes the world, but a tool sees only its arguments. "
            "Give the node a function that returns them."
        )
    if required:
        raise site.error(
            f"{tool.name} needs {', '.join(sorted(required))}, and nothing here has all of them. "
            "Give the node a function that returns its arguments."
        )
    return lambda context: {}
