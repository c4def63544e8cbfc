"""The far side of simulated calls: what each attempt answers, and what really took effect."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from copy import copy
from datetime import datetime
from random import Random
from typing import Any, NamedTuple

from pydantic import BaseModel

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.loops import fresh_copy
from bt_exec.drivers.simulator.script import USUAL, After, Attempted, Unknown
from bt_exec.ledger.events import AttemptEnded, Send
from bt_exec.model.call import Busy, Refused
from bt_exec.model.clock import span
from bt_exec.model.errors import DefinitionError
from bt_exec.model.tool import Tool

NO_ANSWER = "the answer was lost"

Luck = Callable[[Random], After]
"""Draws how long an attempt takes, and how it ends."""


class Script(NamedTuple):
    outcomes: tuple[Any, ...] = ()
    then: Any = USUAL
    used: int = 0


class Outage(NamedTuple):
    tool: str
    until: datetime
    outcome: Any


class Receivers:
    """They honour the key of a tool that is declared to: a resend gets the first result."""

    def __init__(self, real: frozenset[str], ignores_key: frozenset[str]) -> None:
        self.attempts: list[Attempted] = []
        self.scripts: dict[str, Script] = {}
        self.luck: dict[str, Luck] = {}
        self.outages: tuple[Outage, ...] = ()
        self.memory: dict[str, str] = {}
        """The result of each call that has landed, by its key."""
        self.ignores_key = ignores_key
        self._real = real

    def fork(self) -> "Receivers":
        twin = copy(self)
        twin.attempts, twin.memory = self.attempts.copy(), self.memory.copy()
        twin.scripts, twin.luck = self.scripts.copy(), self.luck.copy()
        return twin

    def next_outcome(self, send: Send, now: datetime, seed: int) -> Any:
        """An outage comes first, then the script, and then luck."""
        for outage in reversed(self.outages):
            if outage.tool == send.tool and now < outage.until:
                return outage.outcome
        if send.attempt_kind == "reconcile":
            return USUAL
        outcomes, outcome, used = self.scripts.get(send.tool) or Script()
        if used < len(outcomes):
            self.scripts[send.tool] = Script(outcomes, outcome, used + 1)
            outcome = outcomes[used]
        if send.tool not in self.luck or isinstance(outcome, After):
            return outcome
        # Each attempt has dice of its own, so a change elsewhere does not alter its luck.
        drawn = self.luck[send.tool](Random(f"{seed} {send.key} {send.send}"))
        is_scripted = used < len(outcomes)
        return After(drawn.delay, outcome) if is_scripted or drawn.outcome is USUAL else drawn

    def take(self, attempt: Attempt, outcome: Any, now: datetime) -> tuple[int, AttemptEnded]:
        """Let the attempt arrive with this outcome. Returns how long it takes, and its report."""
        send, tool = attempt.send, attempt.tool
        delay, outcome = self._evaluate(attempt, outcome)
        earlier = self.memory.get(send.key)
        if send.attempt_kind == "reconcile":
            return delay, self._reconcile(attempt, outcome, earlier)
        honours_key = tool.resend != "never" and tool.name not in self.ignores_key
        is_repeat = earlier is not None and honours_key and tool.effect != "none"
        is_lost = isinstance(outcome, Unknown) and not outcome.landed
        result = outcome.result if isinstance(outcome, Unknown) else outcome
        if isinstance(outcome, BaseException) or is_lost:
            truth = None
        elif is_repeat:
            truth = send.ended("done", result=earlier)
        else:
            truth = self._usual(attempt) if result is USUAL else attempt.returned(result)
        has_landed = truth is not None and truth.ending == "done" and not is_repeat
        if truth and has_landed:
            self.memory[send.key] = truth.result
        arguments = attempt.arguments
        self.attempts.append(Attempted(now, send.run, tool.name, send.key, arguments, has_landed))
        if isinstance(outcome, Unknown):
            return delay, attempt.unknown(NO_ANSWER)
        return delay, truth or attempt.raised(outcome)

    def _evaluate(self, attempt: Attempt, outcome: Any) -> tuple[int, Any]:
        if isinstance(outcome, After):
            delay, inner = self._evaluate(attempt, outcome.outcome)
            return delay + span(outcome.delay, "After: delay"), inner
        if isinstance(outcome, type) and issubclass(outcome, BaseException | Unknown):
            return 0, outcome()
        if not callable(outcome):
            return 0, outcome
        function = attempt.tool.helper(outcome)
        try:
            value = _called(function, attempt.arguments, attempt.call)
        except Exception as error:
            return 0, error
        return self._evaluate(attempt, value)

    def _usual(self, attempt: Attempt) -> AttemptEnded:
        tool, stand_in = attempt.tool, attempt.contract.simulate
        if tool.name not in self._real and stand_in is None:
            return attempt.returned(_empty_result(tool))
        try:
            if tool.name in self._real or stand_in is None:
                return attempt.returned(_called(attempt.perform))
            return attempt.returned(_called(stand_in, attempt.arguments, attempt.call))
        except Exception as error:
            return attempt.raised(error)

    def _reconcile(self, attempt: Attempt, outcome: Any, earlier: str | None) -> AttemptEnded:
        """It may go unanswered, but it never lies."""
        if isinstance(outcome, Unknown):
            return attempt.unknown(NO_ANSWER)
        if isinstance(outcome, Busy):
            return attempt.raised(outcome)
        if attempt.tool.name in self._real:
            return self._usual(attempt)
        if earlier is None:
            return attempt.raised(Refused("the receiver has no record of it"))
        return attempt.send.ended("done", result=earlier)


def _empty_result(tool: Tool) -> Any:
    is_model = isinstance(tool.result_type, type) and issubclass(tool.result_type, BaseModel)
    try:
        return tool.result.validate({} if is_model else None)
    except ValueError:
        raise DefinitionError(
            f"the simulator does not know what {tool.name} returns. Give the tool "
            "simulate=. In Python you can also script it, or list it in real=."
        ) from None


def _called(function: Callable[..., Any], *arguments: object) -> Any:
    """To its end, sync or async, in a fresh copy of the context variables."""
    context = fresh_copy(copy_context())
    value = context.run(function, *arguments)
    if not inspect.isawaitable(value):
        return value

    async def wait() -> Any:
        return await value

    # On a thread of its own, because a notebook's thread is already running a loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(context.run, asyncio.run, wait()).result()
