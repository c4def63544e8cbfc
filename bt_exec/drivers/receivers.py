"""The far side of simulated calls: what each attempt answers, and what really took effect."""

import asyncio
import inspect
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.script import USUAL, After, Attempted, Unknown
from bt_exec.kernel.events import AttemptEnded
from bt_exec.model.call import Refused
from bt_exec.model.clock import span
from bt_exec.model.errors import DefinitionError
from bt_exec.model.tool import Tool


class Receivers:
    """They honour the key of a tool that is declared to: a resend gets the first result."""

    def __init__(self, real: set[str]) -> None:
        self.attempts: list[Attempted] = []
        self._real = real
        self._scripts: dict[str, tuple[deque[Any], Any]] = {}
        self._landed: dict[str, AttemptEnded] = {}

    def script(self, tool: Tool, outcomes: Iterable[Any], then: Any) -> None:
        self._scripts[tool.name] = deque(outcomes), then

    def take(self, attempt: Attempt, now: datetime) -> tuple[int, AttemptEnded]:
        """How long the attempt takes, and its report."""
        send, tool = attempt.send, attempt.tool
        earlier = self._landed.get(send.key)
        if send.errand == "reconcile":
            return 0, self._reconcile(attempt, earlier)
        outcomes, then = self._scripts.get(tool.name, (deque(), USUAL))
        delay, outcome = self._evaluate(attempt, outcomes.popleft() if outcomes else then)
        is_repeat = earlier is not None and tool.resend != "never" and tool.effect != "none"
        if isinstance(outcome, BaseException) or outcome == Unknown(landed=False):
            truth = None
        elif earlier and is_repeat:
            truth = send.ended("done", result=earlier.result)
        elif outcome is USUAL or isinstance(outcome, Unknown):
            truth = self._usual(attempt)
        else:
            truth = attempt.returned(outcome)
        has_landed = truth is not None and truth.ending == "done" and not is_repeat
        if truth and has_landed:
            self._landed[send.key] = truth
        arguments = attempt.arguments
        self.attempts.append(Attempted(now, send.run, tool.name, send.key, arguments, has_landed))
        if isinstance(outcome, Unknown):
            return delay, attempt.unknown("the answer was lost")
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
            value = _awaited(function(attempt.arguments, attempt.call))
        except Exception as error:
            return 0, error
        return self._evaluate(attempt, value)

    def _usual(self, attempt: Attempt) -> AttemptEnded:
        tool, stand_in = attempt.tool, attempt.contract.simulate
        if tool.name not in self._real and stand_in is None:
            return attempt.returned(_empty_result(tool))
        try:
            if tool.name in self._real or stand_in is None:
                return attempt.returned(_awaited(attempt.perform()))
            return attempt.returned(_awaited(stand_in(attempt.arguments, attempt.call)))
        except Exception as error:
            return attempt.raised(error)

    def _reconcile(self, attempt: Attempt, earlier: AttemptEnded | None) -> AttemptEnded:
        if attempt.tool.name in self._real:
            return self._usual(attempt)
        if earlier is None:
            return attempt.raised(Refused("the receiver has no record of it"))
        return attempt.send.ended("done", result=earlier.result)


def _empty_result(tool: Tool) -> Any:
    is_model = isinstance(tool.result_type, type) and issubclass(tool.result_type, BaseModel)
    try:
        return tool.result.validate({} if is_model else None)
    except ValueError:
        raise DefinitionError(
            f"the simulator does not know what {tool.name} returns. Give the tool "
            "simulate=. In Python you can also script it, or list it in real=."
        ) from None


def _awaited(value: Any) -> Any:
    if not inspect.isawaitable(value):
        return value

    async def wait() -> Any:
        return await value

    # On a thread of its own, because a notebook's thread is already running a loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, wait()).result()
