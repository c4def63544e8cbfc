"""What the default partition keeps for the others: who they are, and what all must have heard.

Its kernel judges each signal that goes everywhere. Those that it takes are relayed, and those that
still decide an order are kept as notices. A new partition hears the notices before anything else,
so it starts under an alarm that still holds, and does not respond to one that is over.
"""

import json
from collections.abc import Callable
from typing import NamedTuple, Self

from bt_exec.commands.redrive import RedriveAsked
from bt_exec.drivers.temporalio import wire
from bt_exec.drivers.temporalio.replica import OWN, Replica, Writes
from bt_exec.drivers.temporalio.router import Router
from bt_exec.drivers.temporalio.wire import PostKind, Relay
from bt_exec.kernel.flow import ordering
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import SignalRecord, decode
from bt_exec.ledger.events import Entry, Event, SignalReceived
from bt_exec.model import cloudevent

_MEMBERS = f"{OWN}member/"
_NOTICES = f"{OWN}notice/"
"""Left by format 1, whose early workers marked nothing: the last signal of each order."""
_MARKED = f"{OWN}marked/"
"""For each order, the last signal that went everywhere, and what else it still has a mark of that
goes everywhere or is an alarm."""


class _Heard(NamedTuple):
    text: str
    date: int

    @classmethod
    def of(cls, record: SignalRecord) -> Self:
        return cls(record.text, record.arrived or record.time)


def members(replica: Replica) -> list[str]:
    return [name for _, name in replica.own.scan(_MEMBERS)]


class Roster:
    """For one round."""

    def __init__(self, replica: Replica, router: Router, write: Callable[[Writes], None]) -> None:
        self._replica, self._everywhere, self._write = replica, router.everywhere, write
        self._orders = router.orders
        self.relays: list[Relay] = []

    def join(self, member: str) -> None:
        self._write({_MEMBERS + member: member})
        self._relay("welcome", [member], self._notices())

    def announce_new_code(self) -> None:
        """It may send everywhere a type whose alarm only this partition has heard."""
        self._relay("start", members(self._replica), [])
        if notices := self._notices():
            self._relay("relay", members(self._replica), notices)

    def observe(self, event: Event, entries: list[Entry], writes: Writes) -> None:
        """Before the step's writes are made."""
        if not self._orders or not (found := self._signal_in(event, entries)):
            return
        kind, heard = found
        seq, is_for_all = entries[0].seq, kind in self._everywhere
        prefixes = tuple(keys.newest(order, "") for order in self._orders[kind])
        for key in (key for key in writes if key.startswith(prefixes)):
            *earlier, latest = ordering.marks_in(writes[key])
            before = json.loads(self._replica.own.get(_MARKED + key) or "[]")
            marked = {mark.seq for mark in earlier}
            if not is_for_all:
                # The other partitions have not heard this signal, so it ends nothing for them.
                marked.update([row[0] for row in before if row[2] in self._everywhere][-1:])
            rows = [row for row in before if row[0] in marked]
            if is_for_all or latest.is_protective:
                rows.append([latest.seq, seq, kind, *heard])
            if rows or before:
                self._write({_MARKED + key: json.dumps(rows) if rows else None})
            if is_for_all and self._replica.own.get(_NOTICES + key):
                self._write({_NOTICES + key: None})
        if is_for_all:
            self._relay("relay", members(self._replica), [heard])

    def _notices(self) -> list[_Heard]:
        own, notices = self._replica.own, dict[int, _Heard]()
        for _, row in own.scan(_NOTICES):
            seq, text = json.loads(row)
            notices[seq] = _Heard(text, cloudevent.parse(text).time or 0)
        for _, row in own.scan(_MARKED):
            for _, seq, kind, text, date in json.loads(row):
                if kind in self._everywhere:
                    notices[seq] = _Heard(text, date)
        # One whose reducer failed here trips reflexes, and must do so in a new partition too.
        for _, text in self._replica.state.scan(keys.FAILED_SIGNALS):
            if (kept := decode(SignalRecord, text)).type in self._everywhere:
                notices[kept.seq] = _Heard.of(kept)
        return [notices[seq] for seq in sorted(notices)]

    def _signal_in(self, event: Event, entries: list[Entry]) -> tuple[str, _Heard] | None:
        accepted = next((e for e in entries if e.kind == "signal.accepted"), None)
        if accepted is None or accepted.data["type"] not in self._orders:
            return None
        if isinstance(event, SignalReceived):
            return accepted.data["type"], _Heard(event.text, event.at or accepted.instant)
        if isinstance(event, RedriveAsked):
            key = keys.FAILED_SIGNALS + keys.number(event.seq)
            if kept := read(self._replica.state, SignalRecord, key):
                return kept.type, _Heard.of(kept)
        return None

    def _relay(self, kind: PostKind, to: list[str], signals: list[_Heard]) -> None:
        if not to:
            return
        if not self.relays or (self.relays[-1].kind, self.relays[-1].members) != (kind, to):
            self.relays.append(Relay(kind, to, []))
        self.relays[-1].events += [wire.written(SignalReceived(each.text)) for each in signals]
        self.relays[-1].dates += [each.date for each in signals]
