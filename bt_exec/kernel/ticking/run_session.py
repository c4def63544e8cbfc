"""`context.session`: how a gateway takes tickets. `bt_exec.sdk` describes the members."""

from collections.abc import Sequence

from bt_exec.kernel.calls import tickets
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, SessionRecord, TicketRecord
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.views import SeenCall
from bt_exec.ledger import facts
from bt_exec.model.clock import SECOND
from bt_exec.model.errors import Error
from bt_exec.sdk.session import Wanted

ASKED_TOGETHER = 2 * SECOND


class RunSession:
    def __init__(self, layout: Layout, topics: set[str]) -> None:
        self._txn, self._run = layout.txn, layout.run
        if (gateway := layout.tree.gateway) is None or gateway.service is None:
            raise Error("the tree has no gateway. Call site.serves() in prepare().")
        self._gateway, self._service = gateway, gateway.service
        topics.add(keys.session(self._run.id))

    @property
    def _record(self) -> SessionRecord:
        return tickets.session_of(self._txn, self._run)

    def take(self) -> Wanted | None:
        txn, run, record = self._txn, self._run, self._record
        record.has_begun, record.has_ended_well = True, False
        while record.waiting:
            ticket = tickets.stored(txn, run.id, record.waiting.pop(0))
            if not any(tool.name == ticket.tool for tool in self._gateway.tools):
                tickets.turn_away(txn, ticket, f"{ticket.tool} is no longer on offer")
            elif joined := tickets.join(txn, run, self._gateway, ticket):
                if isinstance(joined, CallRecord) and joined.phase == "done":
                    self._service.keep(SeenCall(txn, joined))
            elif not self._tells_the_news(ticket):
                first = tickets.admit(txn, run, self._gateway, ticket)
                return Wanted(first.number, first.tool, first.mark)
        return None

    def _tells_the_news(self, ticket: TicketRecord) -> bool:
        """Calls that were asked for together all get it. To ask again shows that it was read."""
        record, txn = self._record, self._txn
        if not record.news or txn.program.contracts[ticket.tool].tool.effect == "none":
            return False
        record.told_at = record.told_at or txn.now
        if ticket.mark in record.told or txn.now >= record.told_at + ASKED_TOGETHER:
            self.tell("")
            return False
        record.told.append(ticket.mark)
        record.told_until = txn.meta.seq
        tickets.turn_away(txn, ticket, record.news)
        return True

    def arguments(self, number: int) -> str:
        return tickets.stored(self._txn, self._run.id, number).arguments

    def is_wanted(self, number: int) -> bool:
        return tickets.stored(self._txn, self._run.id, number).is_wanted

    def failure(self) -> str | None:
        return self._record.failure if self._record.is_closed else None

    def end(self) -> None:
        record = self._record
        self._txn.record(facts.SessionEnded(is_silent=not record.is_closed), self._run.id)
        record.was_given_up = bool(record.failure)
        record.is_closed, record.failure, record.has_ended_well = False, "", True

    def turn_away(self, numbers: Sequence[int], reason: str) -> None:
        for number in filter(self.is_wanted, numbers):
            tickets.turn_away(self._txn, tickets.stored(self._txn, self._run.id, number), reason)
        tickets.turn_away_those_waiting(self._txn, self._run, reason)

    def tell(self, news: str) -> None:
        self._record.news, self._record.told, self._record.told_at = news, [], None
