"""The parameters that several strategies share."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict

from pydantic import BaseModel

import bt_exec as bt

Function = Callable[..., Any]
Case = Function | BaseModel | Mapping[str, Any] | None


class Terms(TypedDict, total=False):
    """As for `bt.Agent`."""

    permission: Literal["read-only", "ask", "act"]
    asks: bt.Approval
    allowance: bt.Allowance


class PlanTerms(Terms, total=False):
    """As for `bt.Plan`."""

    approval: bt.Approval
    replans: int
    max_tasks: int


def require_count(where: str, name: str, given: object) -> None:
    if type(given) is not int or given < 1:
        raise bt.DefinitionError(f"{where}: {name} is {given!r}. Give 1 or more.")
