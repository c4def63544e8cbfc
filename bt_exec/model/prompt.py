"""Prompt contracts and tiers. To the kernel, asking a reasoner is a call that has no effect."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bt_exec.model.call import Busy, Call, Refused
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.reasoner import (
    Note,
    Observation,
    PastReply,
    Prompt,
    Reasoner,
    Rejection,
    Scripted,
    ToolSpec,
)


@dataclass(frozen=True)
class Tier:
    """Who answers the prompts that name it. In the simulator, `simulate` does."""

    where: str
    reasoner: Reasoner
    fallback: Reasoner | None = None
    simulate: Reasoner | None = None

    def __post_init__(self) -> None:
        for role in ("reasoner", "fallback", "simulate"):
            given = getattr(self, role)
            is_right = callable(given) or (given is None and role != "reasoner")
            require(is_right, self.where, role, given, "Give a function of a bt.Prompt.")


@dataclass(frozen=True)
class Consultation(Call):
    """One request to a reasoner, with the conversation so far."""

    tools: Sequence[ToolSpec] = ()
    history: Sequence[Observation | Note] = ()
    rejected: Sequence[Rejection] = ()
    turn: int = 0
    wants_fallback: bool = False
    replies: Sequence[PastReply] = ()


@dataclass(frozen=True)
class PromptContract:
    name: str
    version: int
    instructions: str
    takes: type[BaseModel]
    answers: type[BaseModel]
    timeout: float
    tier: str | Tier
    tiers: Mapping[str, Tier]
    """The unit's, which may be declared after the prompt."""
    simulate: Reasoner | None

    def __post_init__(self) -> None:
        where = f"prompt {self.name}"
        for role, model in (("takes", self.takes), ("answers", self.answers)):
            require(type(model) is type(BaseModel), where, role, model, "Give a pydantic model.")
        text, double = self.instructions, self.simulate
        require(isinstance(text, str), where, "instructions", text, "Give them as text.")
        require(double is None or callable(double), where, "simulate", double, "Give a function.")

    def answered_by(self) -> Tier:
        if isinstance(self.tier, Tier):
            return self.tier
        if self.tier not in self.tiers:
            raise DefinitionError(
                f"prompt {self.name}: the unit has no tier {self.tier!r}. "
                f"Say who answers it: unit.tier({self.tier!r}, reasoner)."
            )
        return self.tiers[self.tier]

    def as_function(self) -> Callable[..., Any]:
        """As a tool's function, from `takes` to `answers`."""

        def consult(case: BaseModel, call: Call) -> Any:
            tier, prompt = self.answered_by(), self._prompt(case, call)
            if tier.fallback and isinstance(call, Consultation) and call.wants_fallback:
                return tier.fallback(prompt)
            guard = _handing_over if tier.fallback else nullcontext
            with guard():
                answer = tier.reasoner(prompt)
            return _within(guard(), answer) if inspect.isawaitable(answer) else answer

        consult.__annotations__ = {"case": self.takes, "call": Call, "return": self.answers}
        return consult

    def stand_in(self) -> Callable[[BaseModel, Call], Any] | None:
        tier = self.answered_by()
        scripted = tier.reasoner if isinstance(tier.reasoner, Scripted) else None
        if (
            scripted
            and isinstance(tier.fallback, Scripted)
            and not (self.simulate or tier.simulate)
        ):
            return self.as_function()
        if (double := self.simulate or tier.simulate or scripted) is None:
            return None
        return lambda case, call: double(self._prompt(case, call))

    def _prompt(self, case: BaseModel, call: Call) -> Prompt[Any]:
        so_far = call if isinstance(call, Consultation) else Consultation(call.key)
        return Prompt(
            self.name,
            self.instructions,
            case,
            self.answers,
            version=self.version,
            tools=so_far.tools,
            history=so_far.history,
            rejected=so_far.rejected,
            turn=so_far.turn,
            timeout=self.timeout,
            replies=so_far.replies,
        )


@contextmanager
def _handing_over() -> Iterator[None]:
    """With a fallback at hand, a refusal is not final, and its wait is not the fallback's."""
    try:
        yield
    except Refused as refusal:
        raise Busy(str(refusal)) from None


async def _within(guard: AbstractContextManager[None], answer: Awaitable[Any]) -> Any:
    with guard:
        return await answer
