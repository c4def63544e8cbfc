"""What the default partition keeps for the others: who they are, and what all must have heard.

Its kernel judges each signal that goes everywhere. Those that it takes are relayed, and the newest
of each order is kept as a notice. A new partition hears the notices before anything else, so it
starts under an alarm that still holds, and does not respond to one that is over.
"""

import json
from collections.abc import Callable

from bt_exec.drivers.temporal import wire
from bt_exec.drivers.temporal.replica import OWN, Replica, Writes
from bt_exec.drivers.temporal.router import Router, with_time
from bt_exec.drivers.temporal.wire import PostKind, Relay
from bt_exec.kernel import cloudevent, keys
from bt_exec.kernel.events import Effects, Event, RedriveAsked, SignalReceived
from bt_exec.kernel.records import SignalRecord, decode
from bt_exec.kernel.transaction import read

_MEMBERS = f"{OWN}member/"
_NOTICES = f"{OWN}notice/"


def members(replica: Replica) -> list[str]:
    return [name for _, name in replica.own.scan(_MEMBERS)]


class Roster:
    """For one round."""

    def __init__(self, replica: Replica, router: Router, write: Callable[[Writes], None]) -> None:
        self._replica, self._everywhere, self._write = replica, router.everywhere, write
        self.relays: list[Relay] = []

    def join(self, member: str) -> None:
        self._write({_MEMBERS + member: member})
        notices = {tuple(json.loads(row)) for _, row in self._replica.own.scan(_NOTICES)}
        # One whose reducer failed here trips reflexes, and must do so in a new partition too.
        for _, text in self._replica.state.scan(keys.FAILED_SIGNALS):
            if (kept := decode(SignalRecord, text)).type in self._everywhere:
                notices.add((kept.seq, _as_heard(kept.text, kept.time)))
        self._relay("welcome", [member], [text for _, text in sorted(notices)])

    def announce_new_code(self) -> None:
        self._relay("start", members(self._replica), [])

    def observe(self, event: Event, effects: Effects) -> None:
        """Before the step's writes are made."""
        if not self._everywhere or not (heard := self._signal_in(event, effects)):
            return
        kind, text = heard
        for order in self._everywhere[kind]:
            stamps = (key for key in effects.writes if key.startswith(keys.newest(order, "")))
            notice = json.dumps([effects.entries[0].seq, text])
            self._write({_NOTICES + stamp: notice for stamp in stamps})
        self._relay("relay", members(self._replica), [text])

    def _signal_in(self, event: Event, effects: Effects) -> tuple[str, str] | None:
        accepted = next((e for e in effects.entries if e.kind == "signal.accepted"), None)
        if accepted is None or accepted.data["type"] not in self._everywhere:
            return None
        if isinstance(event, SignalReceived):
            return accepted.data["type"], _as_heard(event.text, accepted.instant)
        if isinstance(event, RedriveAsked):
            key = keys.FAILED_SIGNALS + keys.number(event.seq)
            if kept := read(self._replica.state, SignalRecord, key):
                return kept.type, _as_heard(kept.text, kept.time)
        return None

    def _relay(self, kind: PostKind, to: list[str], texts: list[str]) -> None:
        events = [wire.written(SignalReceived(text)) for text in texts]
        if self.relays and (self.relays[-1].kind, self.relays[-1].members) == (kind, to):
            self.relays[-1].events += events
        elif to:
            self.relays.append(Relay(kind, to, events))


def _as_heard(text: str, instant: int) -> str:
    """A time that is missing or ahead counted as this instant (law 2), and must go on doing so."""
    stated = cloudevent.parse(text).time
    return text if stated is not None and stated <= instant else with_time(text, instant)
