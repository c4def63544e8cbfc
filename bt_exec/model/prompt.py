"""Prompt contracts and tiers. To the kernel, asking a reasoner is a call that has no effect."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from bt_exec.model import summary
from bt_exec.model.budget import Budget
from bt_exec.model.call import Busy, Call, Refused
from bt_exec.model.errors import DefinitionError, describe, require
from bt_exec.model.reasoner import (
    Answer,
    Chunk,
    HistoryRow,
    PastReply,
    Prompt,
    Reasoner,
    Rejection,
    Scripted,
    ToolSpec,
)

Listener = Callable[[Chunk], object]


class NoCase(BaseModel):
    """The case of a prompt that takes none."""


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

    @property
    def reasoners(self) -> list[Reasoner]:
        return [self.reasoner, self.fallback] if self.fallback else [self.reasoner]


@dataclass(frozen=True)
class Consultation(Call):
    """One request to a reasoner, with the conversation so far."""

    tools: Sequence[ToolSpec] = ()
    history: Sequence[HistoryRow] = ()
    rejected: Sequence[Rejection] = ()
    turn: int = 0
    wants_fallback: bool = False
    replies: Sequence[PastReply] = ()
    run: str = ""
    run_key: str | None = None
    complain: Callable[[str], None] | None = None
    """It is told why a listener has failed."""


@dataclass(frozen=True)
class PromptContract:
    name: str
    version: int
    instructions: str
    takes: type[BaseModel]
    answers: type[BaseModel] | type[str]
    timeout: float
    tier: str | Tier
    tiers: Mapping[str, Tier]
    """The unit's, which may be declared after the prompt."""
    simulate: Reasoner | None
    budgets: tuple[tuple[Budget, Decimal | None], ...] = ()
    """Each with the most that a request can cost, if that is declared."""
    listener: Listener | None = None
    summarises: bool = False
    """It is given the older part of a history as its case."""

    def __post_init__(self) -> None:
        where, advice = f"prompt {self.name}", "Give a pydantic model"
        require(type(self.takes) is type(BaseModel), where, "takes", self.takes, f"{advice}.")
        is_right = self.answers is str or type(self.answers) is type(BaseModel)
        require(is_right, where, "answers", self.answers, f"{advice}, or str.")
        text, double, listener = self.instructions, self.simulate, self.listener
        require(isinstance(text, str), where, "instructions", text, "Give them as text.")
        require(double is None or callable(double), where, "simulate", double, "Give a function.")
        if listener is not None:
            is_plain = callable(listener) and not inspect.iscoroutinefunction(listener)
            require(is_plain, where, "listener", listener, "Give a plain function of a bt.Chunk.")
            if self.answers is not str:
                raise DefinitionError(f"{where}: only text is streamed. Declare answers=str.")

    def answered_by(self) -> Tier:
        if isinstance(self.tier, Tier):
            return self.tier
        if self.tier not in self.tiers:
            raise DefinitionError(
                f"prompt {self.name}: the unit has no tier {self.tier!r}. "
                f"Say who answers it: unit.tier({self.tier!r}, reasoner)."
            )
        return self.tiers[self.tier]

    @property
    def is_scripted(self) -> bool:
        return all(isinstance(each, Scripted) for each in self.answered_by().reasoners)

    def for_summaries(self) -> "PromptContract":
        """The same reasoners and budgets, asked to shorten a history."""
        return replace(
            self, name=f"{self.name} summary", version=0, instructions=summary.INSTRUCTIONS,
            takes=NoCase, answers=str, listener=None, summarises=True,
        )  # fmt: skip

    def as_function(self, *, is_heard: bool = True) -> Callable[..., Any]:
        """As a tool's function, from `takes` to `answers`."""

        def consult(case: BaseModel, call: Call) -> Any:
            tier, prompt = self.answered_by(), self._prompt(case, call)
            if self.summarises and self.is_scripted:
                return summary.stand_in(prompt)
            stream = _Stream(self.listener if is_heard else None, call)
            prompt = replace(prompt, stream=stream.add) if stream.listener else prompt
            is_handed_over = isinstance(call, Consultation) and call.wants_fallback
            reasoner = (is_handed_over and tier.fallback) or tier.reasoner
            guard = _handing_over if tier.fallback and not is_handed_over else nullcontext
            with guard():
                answer = reasoner(prompt)
            if inspect.isawaitable(answer):
                return _awaited(guard(), answer, stream)
            return stream.end(answer)

        consult.__annotations__ = {"case": self.takes, "call": Call, "return": self.answers}
        return consult

    def stand_in(self) -> Callable[[BaseModel, Call], Any] | None:
        """It tells no listener, since that does I/O."""
        tier = self.answered_by()
        double = self.simulate or tier.simulate
        if self.summarises and not getattr(double, "gives_summaries", False):
            double = summary.stand_in
        if not double and self.is_scripted:
            return self.as_function(is_heard=False)
        if not double and isinstance(tier.reasoner, Scripted):
            double = tier.reasoner
        return double and (lambda case, call: double(self._prompt(case, call)))

    def _prompt(self, case: BaseModel, call: Call) -> Prompt[Any]:
        so_far = call if isinstance(call, Consultation) else Consultation(call.key)
        if self.summarises:
            case = summary.case_of(so_far.history)
            so_far = replace(so_far, tools=(), history=(), replies=(), turn=0)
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


class _Stream:
    def __init__(self, listener: Listener | None, call: Call) -> None:
        self.listener = listener
        self._call = call if isinstance(call, Consultation) else Consultation(call.key)
        self._has_begun = False

    def add(self, text: str) -> None:
        """A listener that fails hears no more of this try, and costs it nothing."""
        call = self._call
        if self.listener and text and not call.stop.is_set():
            self._has_begun = True
            try:
                self.listener(Chunk(call.run, call.run_key, f"{call.key}.{call.attempt}", text))
            except Exception as error:
                self.listener = None
                if call.complain:
                    call.complain(f"the listener of {call.run} raised {describe(error)}")

    def end(self, answer: Any) -> Any:
        """The text of a reasoner that does not stream comes in one piece."""
        value = answer.value if isinstance(answer, Answer) else answer
        if type(value) is str and not self._has_begun:
            self.add(value)
        return answer


@contextmanager
def _handing_over() -> Iterator[None]:
    """With a fallback at hand, a refusal is not final, and its wait is not the fallback's."""
    try:
        yield
    except Refused as refusal:
        raise Busy(str(refusal)) from None


async def _awaited(
    guard: AbstractContextManager[None], answer: Awaitable[Any], stream: _Stream
) -> Any:
    with guard:
        return stream.end(await answer)
