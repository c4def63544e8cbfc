"""Makes one attempt with a real function, and puts what came of it in the kernel's terms."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, NoneType
from typing import Any

from pydantic import ValidationError

from bt_exec.drivers.reasoner_request import consultation, report
from bt_exec.kernel.build.program import Program
from bt_exec.ledger.events import AttemptEnded, Send
from bt_exec.model.call import Busy, Call, Refused, Stopped
from bt_exec.model.clock import span
from bt_exec.model.errors import DefinitionError, NotStorable, brief, describe
from bt_exec.model.exposure import chain_of, cleared, expose, hiding_secrets, message_of
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.secrets import marked_in


class Attempt:
    _is_real = False

    def __init__(self, program: Program, send: Send) -> None:
        self._program = program
        self.send = send
        self.contract = program.contracts[send.tool]
        self.tool = self.contract.tool
        self.call = (
            consultation(send) if send.reasoner_request else Call(send.key, attempt=send.attempt)
        )
        if send.stop:
            self.call.stop.set()

    @property
    def arguments(self) -> Any:
        return self.tool.arguments.load(self.send.arguments)

    @property
    def function(self) -> object:
        return self.tool.function if self.send.attempt_kind == "call" else self.tool.reconcile

    @property
    def is_async(self) -> bool:
        function = self.function
        if type(function) is FunctionType and function.__code__.co_flags & inspect.CO_COROUTINE:
            return True
        return inspect.iscoroutinefunction(function)

    def perform(self) -> Any:
        """Call the tool, or its `reconcile`. The value may need awaiting."""
        if self.send.attempt_kind == "reconcile":
            assert self.contract.reconcile is not None
            return self.contract.reconcile(self.arguments, self.call)
        self._is_real = True
        return self.tool.invoke(self.arguments, self.call)

    def returned(self, value: object) -> AttemptEnded:
        gives_nothing = value is None and self.tool.result_type in (None, NoneType)
        if gives_nothing and self.send.attempt_kind == "call" and not self.tool.prompt:
            return self.send.ended("done")
        return self._returned(value)

    @hiding_secrets
    def _returned(self, value: object) -> AttemptEnded:
        expose(self.send.arguments, marked_in)
        if self.tool.prompt:
            return report(self._program, self.send, value, is_real=self._is_real)
        if self.send.attempt_kind == "reconcile":
            if value is None or value is False:
                return self.unknown(
                    f"reconcile returned {value}: raise bt.Refused if it did not happen"
                )
            if value is True and self.tool.result_type in (None, type(None)):
                value = None
        codec = self.tool.result
        try:
            try:
                # An iterator could be written only once.
                value = [*value] if isinstance(value, Iterator) else value
                value = codec.validate(value)
            except ValidationError:
                # The ledger should show what came back, even if the kernel turns it down.
                text = as_json(value)
                with suppress(ValidationError):
                    # A strict type may take as JSON what it refused, and its secrets need marks.
                    text = codec.dump(codec.load(text))
                return self.send.ended("done", result=text)
            try:
                return self.send.ended("done", result=codec.dump(value))
            except NotStorable as error:
                if whole := codec.by_class(value):
                    return self.send.ended("done", result=whole)
                # It happened, and it fits its type. Only a part of the record is missing.
                reason = f"its result is kept only in part: {describe(error)}"
                return self.send.ended("done", result=codec.nearest(value), reason=reason)
        except Exception as error:
            return self.unknown(f"its result does not fit its type: {describe(error)}")

    @hiding_secrets
    def raised(self, error: BaseException) -> AttemptEnded:
        expose(self.send.arguments, marked_in)
        expose(error, self._meant_for_its_result)
        if not isinstance(error, Refused):
            return self.unknown(describe(error))
        reason = brief(cleared(message_of(error), error)) or "no reason given"
        if isinstance(error, Busy):
            try:
                pause = span(error.retry_after, "retry_after")
            except DefinitionError:
                pause = 0
            return self.send.ended("busy", reason=reason, retry_after=pause)
        return self.send.ended(
            "stopped" if isinstance(error, Stopped) else "refused", reason=reason
        )

    def timed_out(self) -> AttemptEnded:
        self.call.stop.set()
        return self.unknown(f"no answer within {self.tool.timeout_span / 1e6:g} s")

    def unknown(self, reason: str) -> AttemptEnded:
        return self.send.ended("unknown", reason=reason)

    def _meant_for_its_result(self, error: BaseException) -> Iterator[object]:
        """The secrets in a result that the tool failed to build."""
        names = self.tool.result.secret_names
        for link in chain_of(error) if names else ():
            for problem in link.errors() if isinstance(link, ValidationError) else ():
                if isinstance(given := problem["input"], dict):
                    yield from self.tool.result.form.suspects(given)
                elif problem["type"] == "extra_forbidden" or names.intersection(problem["loc"]):
                    yield given
