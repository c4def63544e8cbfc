"""The SQLite executive as the server's backend."""

from concurrent.futures import Future

from bt_exec.drivers.sqlite.executive import Executive
from bt_exec.drivers.sqlite.pages import PagedRecords
from bt_exec.kernel.events import Event, Reply
from bt_exec.server.backend import Backend


class ServedExecutive(Executive, PagedRecords, Backend):
    def take(self, event: Event) -> Future[Reply]:
        return self._engine.submit(event)

    def take_ahead(self, event: Event) -> Future[Reply]:
        return self._engine.submit_ahead(event)

    def _submit(self, event: Event) -> Reply:
        return Backend._submit(self, event)
