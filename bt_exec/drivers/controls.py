"""What callers can tell a driver. `R` is the reply, or on asyncio something that awaits it.

A run is named by its id, or by its key, which stands for the latest run with it.
"""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import TYPE_CHECKING, Generic, TypeVar

from bt_exec.commands.table import COMMANDS
from bt_exec.drivers.inputs import Sendable, received
from bt_exec.ledger.events import (
    Event,
)

if TYPE_CHECKING:
    import bt_exec.commands.answer
    import bt_exec.commands.cancel
    import bt_exec.commands.dismiss
    import bt_exec.commands.migrate
    import bt_exec.commands.prune
    import bt_exec.commands.rearm
    import bt_exec.commands.redrive
    import bt_exec.commands.release
    import bt_exec.commands.resume
    import bt_exec.commands.retry
    import bt_exec.commands.roles
    import bt_exec.commands.settle
    import bt_exec.commands.suspend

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

    if TYPE_CHECKING:
        # At run time the table adds these, and any command that is not named here.
        approve = bt_exec.commands.answer.approve
        reject = bt_exec.commands.answer.reject
        answer = bt_exec.commands.answer.answer
        cancel = bt_exec.commands.cancel.cancel
        suspend = bt_exec.commands.suspend.suspend
        resume = bt_exec.commands.resume.resume
        release_runs = bt_exec.commands.release.release_runs
        retry = bt_exec.commands.retry.retry
        dismiss = bt_exec.commands.dismiss.dismiss
        migrate = bt_exec.commands.migrate.migrate
        assign = bt_exec.commands.roles.assign
        unassign = bt_exec.commands.roles.unassign
        prune = bt_exec.commands.prune.prune
        settle = bt_exec.commands.settle.settle
        rearm = bt_exec.commands.rearm.rearm
        redrive = bt_exec.commands.redrive.redrive


for _name, _command in COMMANDS.items():
    setattr(Controls, _name, _command.method)
