"""What a store in a file and a partition on Temporal share: they are read, and take inputs."""

import uuid
from abc import abstractmethod

from bt_exec.commands.answer import AnswerGiven
from bt_exec.commands.rearm import RearmAsked
from bt_exec.drivers.controls import Controls
from bt_exec.drivers.store.clock import last_instant, wall_clock
from bt_exec.drivers.store.inbox import Posted
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.clock import Duration
from bt_exec.model.errors import Error, brief
from bt_exec.query.records import Records


class AnyStore(Records, Controls[Posted]):
    """An input is durable once it is posted, and is judged when an executive gets to it."""

    @abstractmethod
    def reply(self, posted: Posted | int, *, wait: Duration = 0) -> Reply | None: ...

    @abstractmethod
    def pending(self) -> list[Posted]: ...

    @abstractmethod
    def has_executive(self) -> bool: ...

    @abstractmethod
    def _post(self, events: list[Event]) -> list[Posted]: ...

    def _submit(self, event: Event) -> Posted:
        # These mistakes can be told at once, with no executive up.
        if isinstance(event, AnswerGiven):
            self._require_open(event.request)
        elif isinstance(event, RearmAsked):
            self._require_engaged(event.name, event.run)
        return self._post([event])[0]

    def _instant(self) -> int:
        with self._snapshot() as view:
            return max(wall_clock(), last_instant(view))

    def _new_id(self) -> str:
        return str(uuid.uuid4())

    def _require_engaged(self, switch: str, run: str) -> None:
        found = [s for s in self.switches() if (s.name, s.run or "") == (switch, run)]
        if not found:
            place = f"of {brief(run, 40)}" if run else "of the unit"
            raise Error(f"no switch {place} named '{brief(switch, 60)}' is on its fallback")
        if all(each.back != "rearm" for each in found):
            raise Error(f"'{switch}' is not declared with back=bt.Rearm()")

    def _require_open(self, request_id: str) -> None:
        with self._snapshot() as view:
            request = read(view, RequestRecord, keys.request(request_id))
        if request is None:
            raise Error(f"there is no request '{brief(request_id, 60)}'")
        if request.status != "open":
            raise Error(f"request {request.id} is not open: it is {request.status}")
