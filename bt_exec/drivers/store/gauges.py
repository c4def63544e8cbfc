"""What is open in a store just now. Nothing that has ended is read, so age adds no cost."""

from dataclasses import dataclass
from typing import Self

from bt_exec.drivers.store.store import StoreRecords
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import SwitchRecord, decode
from bt_exec.kernel.state.view import first
from bt_exec.ledger.events import LANES

OPEN = ("running", "waiting", "suspended", "in_doubt", "parked")


@dataclass(frozen=True)
class Gauges:
    position: int
    runs: dict[str, int]
    queued: dict[str, int]
    in_flight: int
    kept_signals: int
    requests: int
    oldest_request: int | None
    """The instant at which it was opened."""
    engaged: set[str]
    """The names of the unit's switches that are on their fallback."""

    @classmethod
    def of(cls, store: StoreRecords) -> Self:
        with store._snapshot() as view:
            oldest = [int(key.rpartition("/")[2]) for key, _ in first(view, keys.OPEN_REQUESTS)]
            switches = [decode(SwitchRecord, text) for _, text in view.scan(keys.switches(""))]
            return cls(
                position=view.meta().seq,
                runs={status: view.count_runs(status) for status in OPEN},
                queued={lane: view.count(keys.queue(lane)) for lane in LANES},
                in_flight=view.count(keys.FLYING),
                kept_signals=view.count(keys.FAILED_SIGNALS),
                requests=view.count(keys.OPEN_REQUESTS),
                oldest_request=store._entry(oldest[0]).instant if oldest else None,
                engaged={switch.name for switch in switches if switch.is_engaged},
            )
