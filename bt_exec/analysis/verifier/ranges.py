"""What the search knows of each range of keys: where it keeps the rows, and what they hold."""

from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from bt_exec.kernel.state import records
from bt_exec.kernel.state.meanings import Instant, Key, Position, RequestId


class Home(Enum):
    RUN = auto()
    """The cell of the run that the key names. A row of the whole unit's has its own."""
    INDEX = auto()
    """A cell for each run. The range is only scanned, and its rows are `Waiter`s."""
    NAME = auto()
    """A cell for each second segment."""
    RANGE = auto()
    ROW = auto()
    NOWHERE = auto()
    """It is empty at rest, or cannot bear on anything that the search explores."""


class Range(NamedTuple):
    home: Home
    holds: Any
    """The type of its rows. `str` is text that is never looked into, and `Any` is any JSON."""


KERNELS = {
    "run": Range(Home.RUN, records.RunRecord),
    "input": Range(Home.RUN, records.SignalRecord),
    "call": Range(Home.RUN, records.CallRecord),
    "trail": Range(Home.RUN, records.UndoEntry),
    "latch": Range(Home.RUN, records.SwitchRecord),
    "taken": Range(Home.RUN, Key),
    "stash": Range(Home.RUN, Any),
    "graft": Range(Home.RUN, Any),
    # All but one row of a session are its tickets.
    "session": Range(Home.RUN, records.SessionRecord),
    "timer": Range(Home.INDEX, records.Waiter),
    "watch": Range(Home.INDEX, records.Waiter),
    "flying": Range(Home.INDEX, records.Waiter),
    "mail": Range(Home.NAME, records.SignalRecord),
    # A run's successors inherit these, so they outlive the run that the key names.
    "letter": Range(Home.NAME, records.SignalRecord),
    "spent": Range(Home.NAME, str),
    "queue": Range(Home.RANGE, records.Waiter),
    "predicted": Range(Home.RANGE, records.PredictionRecord),
    "changing": Range(Home.RANGE, Key),
    "failed": Range(Home.RANGE, records.SignalRecord),
    # A request joins its run when the normal form names it.
    "request": Range(Home.RANGE, records.RequestRecord),
    "meta": Range(Home.ROW, records.Meta),
    "world": Range(Home.ROW, str),
    "field": Range(Home.ROW, records.FieldRecord),
    "reflex": Range(Home.ROW, records.ReflexRecord),
    "dwell": Range(Home.ROW, records.DwellRecord),
    "history": Range(Home.ROW, records.HistoryRecord),
    "property": Range(Home.ROW, str),
    "budget": Range(Home.ROW, records.BudgetRecord),
    "role": Range(Home.ROW, records.RoleRecord),
    "order": Range(Home.ROW, records.OrderRecord),
    "sample": Range(Home.ROW, records.SignalRecord),
    "seen": Range(Home.ROW, Instant),
    "keyed": Range(Home.ROW, str),
    "joins": Range(Home.ROW, Key),
    "artifact": Range(Home.ROW, str),
    "migrated": Range(Home.ROW, str),
    "takes-secrets": Range(Home.ROW, str),
    "changed": Range(Home.NOWHERE, records.ChangeRecord),
    "wakeup": Range(Home.NOWHERE, str),
    # These serve readers, late reports, prunes, restores and changes of the definition.
    "open": Range(Home.NOWHERE, RequestId),
    "superseded": Range(Home.NOWHERE, records.CallRecord),
    "sealed": Range(Home.NOWHERE, records.SealedRecord),
    "protections": Range(Home.NOWHERE, records.Protections),
    "backup": Range(Home.NOWHERE, Instant),
    "retention": Range(Home.NOWHERE, records.RetentionRecord),
    "transient": Range(Home.NOWHERE, records.Transient),
    "forgotten": Range(Home.NOWHERE, Instant),
    "turn": Range(Home.NOWHERE, Position),
    "uses": Range(Home.NOWHERE, str),
    "used": Range(Home.NOWHERE, str),
    "definition": Range(Home.NOWHERE, str),
    "migrations": Range(Home.NOWHERE, str),
    "sketch": Range(Home.NOWHERE, str),
}
TRUTHS = {
    "truth": Range(Home.RUN, Any),
    "real": Range(Home.ROW, Any),
    "outside": Range(Home.ROW, str),
}
"""Those of `truth`. The keys hold only text, after a run's number in the first."""

RANGES = KERNELS | TRUTHS
INDEXES = tuple(name for name, each in RANGES.items() if each.home is Home.INDEX)


def range_of(key: str) -> str:
    return key.partition("/")[0]


@lru_cache(1 << 14)
def home_of(key: str) -> Home:
    return RANGES[key.partition("/")[0]].home
