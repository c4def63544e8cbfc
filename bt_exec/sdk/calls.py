"""`context.calls`: how a node calls its tool, and what it sees of calls."""

from collections.abc import Sequence
from typing import Any, Protocol

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import BaseModel

from bt_exec.model.errors import Error
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import holds_nan
from bt_exec.model.values.equality import is_a_model
from bt_exec.model.values.unset import lent


class CallView(Protocol):
    """A call as it now stands. It is for this tick only, and cannot be changed."""

    @property
    def key(self) -> str: ...

    @property
    def tool(self) -> str: ...

    @property
    def arguments(self) -> Any: ...

    @property
    def status(self) -> Status:
        """SUCCESS while it is done, FAILURE once it is refused or undone, and else RUNNING."""

    @property
    def is_undone(self) -> bool: ...

    @property
    def is_to_be_made_anew(self) -> bool:
        """Whether its node's next tick makes another, as this was stopped, reopened or undone."""

    @property
    def is_in_doubt(self) -> bool: ...

    @property
    def is_repaired(self) -> bool:
        """Whether its arguments are a monitor's offer, and not what the node asked for."""

    @property
    def proposed(self) -> Any:
        """Its arguments before an approver changed them, or None if nobody has."""

    @property
    def note(self) -> str:
        """What to tell a reasoner of it: that its arguments were changed, or what people said."""

    @property
    def is_unsent(self) -> bool:
        """Whether it is sure to have had no effect so far: no attempt is out, done or in doubt."""

    @property
    def is_held(self) -> bool:
        """Whether it is unsent, and waits for the gate to open or for an approval."""

    @property
    def reason(self) -> str:
        """Why it was refused."""

    @property
    def shown_reason(self) -> str:
        """As a reasoner may see it. The text of an exception may hold anything, so is left out."""

    @property
    def rejections(self) -> int:
        """How many of a reasoner's replies were outside its contract."""

    @property
    def refused_by(self) -> str:
        """As in a tool's `refused` signal: "receiver", "allowance", a rule's name and so on."""

    @property
    def result(self) -> Any:
        """Raises unless it is done, as do `data`, `shown` and `uses`."""

    def data(self, *, masked: bool = True) -> Any:
        """The result as it is stored, in JSON's types, by default with masks for its secrets."""

    def shown(self, *, filtered: bool = True) -> Any:
        """The result as a reasoner may see it, in JSON's types. The filter is `shows=`."""

    def uses(self) -> list[dict[str, str]] | None:
        """The `tool` and `arguments` of each call that a reasoner proposes instead of answering."""

    def summary(self) -> dict[str, Any]:
        """Its key, tool and masked arguments, for the ledger."""


class Calls(Protocol):
    def make(self, node: Behaviour, arguments: object = None) -> CallView:
        """The one call of this activation of the node, which is made if it is new.

        `arguments` is a model or a dict, or a function of no parameters that returns one. Only a
        new call looks at them. The reason of a refusal becomes the context's `why`.
        """

    def of(self, node: Behaviour) -> CallView | None:
        """The node's call, if it has made one."""

    def unsettled(self, subtree: Behaviour) -> dict[str, str]:
        """A name for each call beneath it that has yet to settle, with the path of its node."""

    def in_doubt(self, subtree: Behaviour) -> CallView | None:
        """A call beneath it that only a person can settle, if there is one."""

    def let_go(self, node: Behaviour) -> None:
        """If its call is harmless to repeat, it is not sent again, nor left in doubt."""

    def undone(self, subtree: Behaviour) -> Sequence[CallView]:
        """The calls beneath it that have been undone, oldest first. This reads every call."""

    def any_stands(self, subtree: Behaviour) -> bool:
        """Whether an effect beneath it stands, of whichever turn. This reads every call too."""

    def refusal(self, subtree: Behaviour) -> CallView | None:
        """The refused call that made it fail, or is about to, if one did."""


class JsonText(str):
    """Arguments as a reasoner wrote them."""


class Misfit(Error):
    """Given in place of arguments, it has the call refused for this reason."""


def validated(tool: Tool, given: object) -> BaseModel:
    """The tool's model of these arguments. Raises if they do not fit."""
    if type(given) is JsonText:
        parsed: BaseModel = tool.arguments.parse(str(given))
        if holds_nan(parsed):
            raise Error("its arguments hold NaN")
        return parsed
    if type(given) is Misfit:
        raise given
    kind = tool.arguments_type
    if type(given) is not kind and is_a_model(given):
        # Another model, such as the signal or the state, lends the fields that the tool takes.
        given = lent(given, kind)
    arguments: BaseModel = tool.arguments.validate(given)
    return arguments
