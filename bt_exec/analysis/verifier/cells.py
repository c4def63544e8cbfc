"""Which cell each row lives in, and a view of the rows that notes what is read.

A run's own rows share a cell. Its rows in each index have another, so that a scan of the index
does not depend on all that the run holds. Any other row is shared, and mostly has its own.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from bt_exec.analysis.verifier.states import Look
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Row

RUN_CELLS = "#/"

OF_A_RUN = frozenset(
    {"run", "input", "stash", "taken", "call", "superseded", "trail", "latch", "graft", "truth"}
)
"""Ranges whose second segment is a run's number. The unit has switches of its own, too."""
INDEXES = ("timer", "watch", "flying")
"""Ranges that are only scanned, and whose values begin with a run's id."""
EMPTY_AT_REST = frozenset({"queue", "changed", "wakeup"})
BY_NAME = frozenset({"spent", "mail"})
"""Ranges that have a cell for each second segment."""
WHOLE = frozenset({"predicted", "changing", "failed", "open", "request"})
"""Ranges that are one cell. A request joins its run when the normal form names it."""

_TOPIC_OF_ONE_RUN = re.compile(r"watch/(?:holds%2Fr|latch%2F)([0-9]+)[/%]")


def run_cell(number: int) -> str:
    return f"{RUN_CELLS}{number}/"


def index_cell(index: str, number: int) -> str:
    return f"{index}/{number}"


def kind_of(key: str) -> str:
    return key.partition("/")[0]


@lru_cache(1 << 14)
def owner_of(key: str) -> int | None:
    """The number of the run whose row this is, if the key says so."""
    kind, _, rest = key.partition("/")
    if kind in OF_A_RUN and rest[:12].isdigit():
        return int(rest[:12])
    if kind == "request" and rest.startswith("r"):
        return int(rest[1:].partition("-")[0])
    return None


@lru_cache(1 << 14)
def cell_of(key: str) -> str:
    if (number := owner_of(key)) is not None:
        return run_cell(number)
    kind, _, rest = key.partition("/")
    if kind in BY_NAME:
        return f"{kind}/{rest.partition('/')[0]}/"
    return f"{kind}/" if kind in WHOLE else key


class StateView:
    """The rows of a state, read through a `Look`.

    While the clock stands still no stored timer is due, so a step need not depend on them.
    """

    def __init__(self, look: Look, *, with_timers: bool = True) -> None:
        self._look = look
        self._with_timers = with_timers

    def get(self, key: str) -> str | None:
        if (kind := kind_of(key)) in EMPTY_AT_REST:
            return None
        if kind in INDEXES:
            rows = self._look.family(f"{kind}/").values()
            return next((cell[key] for cell in rows if key in cell), None)
        return self._look.rows(cell_of(key)).get(key)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        kind, _, rest = prefix.partition("/")
        if kind in EMPTY_AT_REST or (prefix == keys.TIMERS and not self._with_timers):
            return iter(())
        if own := _TOPIC_OF_ONE_RUN.match(prefix):
            cells = [self._look.rows(index_cell("watch", int(own[1])))]
        elif kind in INDEXES or not rest:
            cells = [*self._look.family(f"{kind}/").values()]
        else:
            cells = [*self._look.family(cell_of(prefix)).values()]
        if not rest and (kind in OF_A_RUN or kind == "request"):
            cells += self._look.family(RUN_CELLS).values()
        rows = (row for cell in cells for row in cell.items() if row[0].startswith(prefix))
        return iter(sorted(row for row in rows if row[0] > after))
