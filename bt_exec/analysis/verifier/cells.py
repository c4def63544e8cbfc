"""Which cell each row lives in, and a view of the rows that notes what is read.

A run's own rows share a cell. Its rows in each index have another, so that a scan of the index
does not depend on all that the run holds. Any other row is shared, and mostly has its own.
"""

from collections.abc import Iterator
from functools import lru_cache

from bt_exec.analysis.verifier.ranges import RANGES, TRUTHS, Home, home_of, range_of
from bt_exec.analysis.verifier.states import Look, Rows
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Row

RUN_CELLS = "#/"


def run_cell(number: int) -> str:
    return f"{RUN_CELLS}{number}/"


def index_cell(index: str, number: int) -> str:
    return f"{index}/{number}"


def request_name(run_id: str, digest: str) -> str:
    """An id that says whose it is. Those that the kernel makes have no dash."""
    return f"{run_id}-{digest}"


@lru_cache(1 << 14)
def owner_of(key: str) -> int | None:
    """The number of the run whose row this is, if the key says so."""
    name, _, rest = key.partition("/")
    if RANGES[name].home is Home.RUN and rest:
        return int(rest.partition("/")[0]) if name in TRUTHS else keys.parse(key).run
    run_id, is_named, _ = rest.partition("-")
    return keys.run_number(run_id) if is_named and key.startswith(keys.REQUESTS) else None


@lru_cache(1 << 14)
def cell_of(key: str) -> str:
    if (number := owner_of(key)) is not None:
        return run_cell(number)
    name, _, rest = key.partition("/")
    if RANGES[name].home is Home.NAME:
        return f"{name}/{rest.partition('/')[0]}/"
    return f"{name}/" if RANGES[name].home is Home.RANGE else key


@lru_cache(1 << 14)
def _place_of(key: str) -> tuple[Home, str]:
    return home_of(key), cell_of(key)


@lru_cache(1 << 12)
def _only_watcher(prefix: str) -> int | None:
    topic = keys.topic_in(prefix)
    return None if topic is None else keys.run_of_topic(topic)


class StateView:
    """The rows of a state, read through a `Look` that is not changed meanwhile.

    While the clock stands still no stored timer is due, so a step need not depend on them.
    """

    def __init__(self, look: Look, *, with_timers: bool = True) -> None:
        self._look = look
        self._with_timers = with_timers
        self._scanned: dict[str, list[Row]] = {}

    def get(self, key: str) -> str | None:
        home, cell = _place_of(key)
        if home is Home.NOWHERE:
            return None
        if home is Home.INDEX:
            rows = self._look.family(f"{range_of(key)}/").values()
            return next((each[key] for each in rows if key in each), None)
        return self._look.rows(cell).get(key)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return iter(self._under(prefix, after))

    def first(self, prefix: str, limit: int = 1, after: str = "") -> list[Row]:
        return self._under(prefix, after)[:limit]

    def _under(self, prefix: str, after: str = "") -> list[Row]:
        if (rows := self._scanned.get(prefix)) is None:
            found = [row for cell in self._cells(prefix) for row in cell.items()]
            rows = self._scanned[prefix] = sorted([r for r in found if r[0].startswith(prefix)])
        return [row for row in rows if row[0] > after] if after else rows

    def _cells(self, prefix: str) -> list[Rows]:
        name, _, rest = prefix.partition("/")
        home = RANGES[name].home
        if home is Home.NOWHERE or (prefix == keys.TIMERS and not self._with_timers):
            return []
        if (number := _only_watcher(prefix)) is not None:
            return [self._look.rows(index_cell(name, number))]
        if rest and home is not Home.INDEX:
            return [*self._look.family(cell_of(prefix)).values()]
        cells = [*self._look.family(f"{name}/").values()]
        if home is Home.RUN or prefix == keys.REQUESTS:
            cells += self._look.family(RUN_CELLS).values()
        return cells
