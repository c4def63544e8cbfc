"""Prompt contracts. To the kernel, asking a reasoner is a call that has no effect."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from bt_exec.model.call import Call
from bt_exec.model.errors import brief

Case = TypeVar("Case", bound=BaseModel)


@dataclass(frozen=True)
class Prompt(Generic[Case]):
    """What a reasoner is asked: follow `instructions` for `case`, in the shape of `answers`."""

    name: str
    instructions: str
    case: Case
    answers: type[BaseModel]


Reasoner = Callable[[Prompt[Any]], Any]
"""Sync or async. Returns a model, a dict or JSON text, which is then held to the contract."""


def as_function(
    name: str, instructions: str, takes: type[BaseModel], answers: type[BaseModel], ask: Reasoner
) -> Callable[..., Any]:
    """The reasoner as a tool's function, from `takes` to `answers`."""

    def consult(case: BaseModel, call: Call) -> Any:
        return _parsed(ask(Prompt(name, instructions, case, answers)))

    async def consult_async(case: BaseModel, call: Call) -> Any:
        return _parsed(await ask(Prompt(name, instructions, case, answers)))

    is_async = inspect.iscoroutinefunction(ask) or inspect.iscoroutinefunction(type(ask).__call__)
    function: Callable[..., Any] = consult_async if is_async else consult
    function.__annotations__ = {"case": takes, "call": Call, "return": answers}
    return function


def _parsed(answer: object) -> object:
    if not isinstance(answer, str):
        return answer
    try:
        return json.loads(answer, parse_float=Decimal)
    except ValueError:
        raise ValueError(f"the answer is not JSON: {brief(answer, 200)!r}") from None
