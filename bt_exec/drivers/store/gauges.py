"""What is open in a store just now. Nothing that has ended is read, so age adds no cost."""

from dataclasses import dataclass
from typing import Self

from bt_exec.drivers.store.schema import IS_RUN, RUN_STATUS
from bt_exec.drivers.store.store import StoreRecords
from bt_exec.drivers.store.tables import StateTable
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta, ReflexRecord, SwitchRecord, decode
from bt_exec.kernel.state.view import first
from bt_exec.ledger.events import LANES

OPEN = ("running", "waiting", "suspended", "in_doubt", "parked")

_RUNS = f"SELECT count(*) FROM state INDEXED BY runs_by_status WHERE {IS_RUN} AND {RUN_STATUS} = ?"
_ROWS = "SELECT count(*) FROM state WHERE key > ? AND key < ?"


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
    holding: set[str]
    """The keys of the reflexes that hold."""
    engaged: set[str]
    """The names of the unit's switches that are on their fallback."""

    @classmethod
    def of(cls, store: StoreRecords) -> Self:
        with store._transaction() as db:

            def rows(prefix: str) -> int:
                return int(db.execute(_ROWS, (prefix, prefix[:-1] + "0")).fetchone()[0])

            view = StateTable(db)
            oldest = [int(key.rpartition("/")[2]) for key, _ in first(view, keys.OPEN_REQUESTS)]
            switches = [decode(SwitchRecord, text) for _, text in view.scan(keys.switches(""))]
            reflexes = {key: decode(ReflexRecord, text) for key, text in view.scan(keys.REFLEXES)}
            return cls(
                position=(read(view, Meta, keys.META) or Meta()).seq,
                runs={status: db.execute(_RUNS, (status,)).fetchone()[0] for status in OPEN},
                queued={lane: rows(keys.queue(lane)) for lane in LANES},
                in_flight=rows(keys.FLYING),
                kept_signals=rows(keys.FAILED_SIGNALS),
                requests=rows(keys.OPEN_REQUESTS),
                oldest_request=store._entry(oldest[0]).instant if oldest else None,
                holding={key for key, reflex in reflexes.items() if reflex.holds},
                engaged={switch.name for switch in switches if switch.is_engaged},
            )
