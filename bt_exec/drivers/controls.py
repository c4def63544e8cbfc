"""What callers can tell a driver. `R` is the reply, or on asyncio something that awaits it.

A run is named by its id, or by its key, which stands for the latest run with it.
"""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Generic, TypeVar

from bt_exec.drivers.inputs import Sendable, received
from bt_exec.ledger.events import (
    AnswerGiven,
    CancelAsked,
    Event,
    MigrateAsked,
    PruneAsked,
    RearmAsked,
    RedriveAsked,
    ReleaseAsked,
    ResumeAsked,
    RetryAsked,
    RoleChangeAsked,
    SettleAsked,
    SuspendAsked,
)
from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import brief
from bt_exec.model.values.codec import as_json
from bt_exec.query.records import name_in

R = TypeVar("R")


class Controls(ABC, Generic[R]):
    @abstractmethod
    def _submit(self, event: Event) -> R: ...

    @abstractmethod
    def _instant(self) -> int: ...

    @abstractmethod
    def _new_id(self) -> str: ...

    def send(
        self,
        signal: Sendable,
        *,
        id: str | None = None,
        source: str | None = None,
        time: datetime | None = None,
    ) -> R:
        """Hand over a signal. The reply comes once it is durable, and says what became of it.

        A signal object gets a new id unless it is given one, and its class's first source.
        """
        return self._submit(received(signal, self._new_id, id, source, time))

    def approve(self, request: str, *, by: str) -> R:
        return self._submit(answer_given(request, by, "approve", self._instant()))

    def reject(self, request: str, *, by: str) -> R:
        """Say no to an approval, or decline to answer a question."""
        return self._submit(answer_given(request, by, "reject", self._instant()))

    def answer(self, request: str, value: object, *, by: str) -> R:
        return self._submit(answer_given(request, by, "answer", self._instant(), value))

    def cancel(self, run: str, *, by: str) -> R:
        """Stop the run. It ends once its calls have settled and its sagas unwound."""
        return self._submit(CancelAsked(name_in(run), _person(by)))

    def suspend(self, run: str, *, by: str) -> R:
        """Hold the run where it is. It sends nothing, but calls in flight still land."""
        return self._submit(SuspendAsked(name_in(run), _person(by)))

    def resume(self, run: str, *, by: str) -> R:
        """Let a run go on that a person has suspended, or that a restore holds."""
        return self._submit(ResumeAsked(name_in(run), _person(by)))

    def release_runs(self, *, by: str) -> R:
        """End the hold that a restore has put on every run, old and new."""
        return self._submit(ReleaseAsked(_person(by)))

    def retry(self, run: str, *, by: str, not_acted: bool = False) -> R:
        """Let a failed run go on from the step that failed. No call that stands is repeated.

        If its fallback has handed the job to a person, state that they have `not_acted`.
        """
        if not isinstance(not_acted, bool):
            raise TypeError(f"not_acted is {not_acted!r}. Give True or False.")
        return self._submit(RetryAsked(name_in(run), _person(by), not_acted))

    def migrate(self, run: str, *, by: str) -> R:
        """Apply to a parked run the migrations declared since it last fitted the code."""
        return self._submit(MigrateAsked(name_in(run), _person(by)))

    def assign(self, role: str, person: str, *, by: str) -> R:
        """Let `person` hold the role, whatever the code says now or later."""
        return self._submit(RoleChangeAsked(brief(role), _person(person), True, _person(by)))

    def unassign(self, role: str, person: str, *, by: str) -> R:
        """Take the role from `person`, whatever the code says now or later."""
        return self._submit(RoleChangeAsked(brief(role), _person(person), False, _person(by)))

    def prune(self, *, keep: Duration, by: str) -> R:
        """Start to drop the runs that ended, and the entries that were made, over `keep` ago."""
        return self._submit(PruneAsked(self._instant() - span(keep, "keep"), _person(by)))

    def settle(self, run: str, key: str, *, happened: bool, result: object = None, by: str) -> R:
        """Say whether the call in doubt under `key` happened, and if so with what result."""
        if not isinstance(happened, bool):
            raise TypeError(f"happened is {happened!r}. Give True or False.")
        return self._submit(
            SettleAsked(name_in(run), brief(key), _person(by), happened, as_json(result))
        )

    def rearm(self, switch: str, *, by: str, run: str | None = None) -> R:
        """Give control back to the advanced side of the unit's `switch`, or of that of one run."""
        asked = RearmAsked(brief(switch), name_in(run or ""), _person(by), self._instant())
        return self._submit(asked)

    def redrive(self, number: int, *, by: str) -> R:
        """Try again a signal whose reducer failed. Its `signal.kept` entry gives the number."""
        return self._submit(RedriveAsked(int(number), _person(by)))


def answer_given(
    request: str, by: str, decision: str, at: int, value: object = None
) -> AnswerGiven:
    return AnswerGiven(name_in(request), _person(by), decision, at, as_json(value))


def _person(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is not a person's name. Give one as text.")
    return brief(name)
