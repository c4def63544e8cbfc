"""The SQLite executive as the server's backend."""

from concurrent.futures import Future
from typing import Self

from bt_exec.drivers.sqlite.executive import Executive
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.ledger.events import Event, Reply
from bt_exec.server.backend import Backend
from bt_exec.server.totals import Totals


class ServedExecutive(Executive, PagedRecords, Backend):
    def __enter__(self) -> Self:
        self.totals = self._counts = Totals()
        return super().__enter__()

    def take(self, event: Event) -> Future[Reply]:
        return self._engine.submit(event)

    def take_ahead(self, event: Event) -> Future[Reply]:
        return self._engine.submit_ahead(event)

    def blocked_by(self) -> str | None:
        return self._engine.watchdog.blocked_by

    def _submit(self, event: Event) -> Reply:
        return Backend._submit(self, event)
