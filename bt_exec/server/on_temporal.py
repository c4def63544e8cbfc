"""A unit on Temporal as the server's backend. The process is one of its workers too."""

from concurrent.futures import Future
from contextlib import ExitStack
from typing import Self

from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.sender import Full
from bt_exec.drivers.temporalio.worker import Worker
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.retention import Retention
from bt_exec.model.unit import Unit
from bt_exec.server.backend import Backend
from bt_exec.server.problems import Refusal

PATIENCE_SECONDS = 2
"""While one partition is waited for, signals for the others wait too."""


class ServedOnTemporal(Handle, Backend):
    def __init__(
        self,
        unit: Unit,
        connection: Connection,
        partition: str,
        slots: int,
        retention: Retention | None = None,
    ) -> None:
        super().__init__(unit, connection, partition, patience=PATIENCE_SECONDS)
        self._worker = Worker(unit, connection, slots=slots, retention=retention)
        self._working = ExitStack()

    def __enter__(self) -> Self:
        self._worker.start_the_unit()
        self.position()
        return self

    def __exit__(self, *exception: object) -> None:
        self._working.close()

    def release(self) -> None:
        self._working.enter_context(self._worker)

    @property
    def stopped(self) -> Future[None]:
        return self._worker.stopped

    def take_ahead(self, event: Event) -> Future[Reply]:
        return self.take(event, ahead=True)

    def blocked_by(self) -> str | None:
        return self._worker.blocked_by()

    def _in_words(self, error: Exception) -> Exception:
        return Refusal(429, str(error)) if isinstance(error, Full) else super()._in_words(error)
