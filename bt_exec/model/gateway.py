"""The terms of a gateway, and the tree that `Unit.gateway` makes of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

from py_trees.behaviour import Behaviour
from pydantic import BaseModel, PydanticUserError, create_model

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.signal import SessionOpened
from bt_exec.model.tool import Tool

Permission = Literal["read-only", "ask", "act"]


class GatewayTerms(TypedDict, total=False):
    """The keywords that `Unit.gateway` passes on to its `bt.Gateway`."""

    tools: Iterable[Tool]
    permission: Permission
    asks: Approval | None
    bind: Mapping[str, Function] | None
    keeps: Mapping[Tool, str] | None
    allowance: Allowance | None
    idle: Duration
    joins_for: Duration


def opening_of(name: str, state: type[BaseModel] | None) -> type[SessionOpened]:
    """The signal that starts this gateway's runs. It brings their first state."""
    is_model = state is None or type(state) is type(BaseModel)
    require(is_model, f"gateway {name}", "state", state, "Give a pydantic model class.")
    fields: dict[str, Any] = {"state": (state, ...)} if state else {}
    kind = {"type": f"session.opened.{name}"}
    try:
        return create_model("SessionOpened", __base__=SessionOpened, __cls_kwargs__=kind, **fields)
    except PydanticUserError:
        raise DefinitionError(f"gateway {name}: pydantic cannot store its state.") from None


def session_key(caller: str, name: str) -> str:
    escaped = caller.replace("%", "%25").replace("/", "%2F")
    return f"{escaped}/{name}" if name else escaped


Around = Callable[[Behaviour], Behaviour]
