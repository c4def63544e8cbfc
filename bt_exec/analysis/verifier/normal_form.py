"""Writes a step's changes back in normal form, so that states which behave alike are equal.

The normal form is itself a state that the kernel can run on. It differs from the real one in
what `bookkeeping` drops and in how `positions` numbers the ledger.
"""

from collections.abc import Mapping

from bt_exec.analysis.verifier import cells, positions
from bt_exec.analysis.verifier.bookkeeping import Bookkeeping
from bt_exec.analysis.verifier.ranges import INDEXES, Home, home_of, range_of
from bt_exec.analysis.verifier.rewriting import rewritten
from bt_exec.analysis.verifier.states import Look, Rows
from bt_exec.kernel.safety import deaths
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.meanings import Meaning
from bt_exec.kernel.state.records import (
    DeathsRecord,
    Meta,
    RequestRecord,
    RunRecord,
    Waiter,
    decode,
    encode,
)

_META = cells.cell_of(keys.META)


class NormalForm:
    def __init__(self, bookkeeping: Bookkeeping, crashes: int) -> None:
        self._counts_deaths = crashes >= deaths.MOST_IN_A_ROW
        self._bookkeeping = bookkeeping

    def store(self, look: Look, writes: Mapping[str, str | None]) -> None:
        """The unit must be at rest: no wake-up is pending, and no queued call has a slot."""
        stood_at = decode(Meta, look.rows(_META).get(keys.META, "{}")).seq
        meta = decode(Meta, writes.get(keys.META) or look.rows(_META)[keys.META])
        runs, shared = self._changed(look, writes)
        before = self._shared_positions(
            {number: look.rows(cells.run_cell(number)) for number in runs},
            {name: look.rows(name) for name in shared},
            stood_at,
        )
        ranked, letters = positions.shared_below(stood_at), set[int]()
        if before != self._shared_positions(runs, shared, meta.seq):
            # Their ranks have moved, and with them every position in the state.
            for name, rows in look.family("").items():
                if name.startswith(cells.RUN_CELLS):
                    number = int(name.split("/")[1])
                    runs.setdefault(number, _rows_of(look, number))
                elif name != _META and home_of(name) is not Home.INDEX:
                    shared.setdefault(name, dict(rows))
            ranked = sorted(self._shared_positions(runs, shared, meta.seq))
            if not self._bookkeeping.orders_mail:
                others = {n: rows for n, rows in shared.items() if not n.startswith(keys.BUFFERED)}
                letters = {*ranked} - self._shared_positions(runs, others, meta.seq)
            numbers = positions.ranks(ranked, ranked)
            shared = {
                name: rewritten(rows, Meaning.POSITION, numbers) for name, rows in shared.items()
            }
        for name, rows in shared.items():
            look.replace(name, rows)
        for number, rows in runs.items():
            unrelated, began = _unrelated_mail(number, rows, letters, meta.seq)
            own = positions.found_in(rows, meta.seq)
            numbers = positions.ranks(own, ranked, number, unrelated, began)
            _put_run(look, number, rewritten(rows, Meaning.POSITION, numbers))
        meta.seq, meta.change_count, meta.now, meta.runs = positions.beyond(ranked), 0, None, 0
        meta.restarted = 0
        counted = sorted(meta.deaths.items()) if self._counts_deaths else []
        meta.deaths = {tool: DeathsRecord(record.count) for tool, record in counted}
        look.replace(_META, {keys.META: encode(meta)})

    def _changed(
        self, look: Look, writes: Mapping[str, str | None]
    ) -> tuple[dict[int, dict[str, str]], dict[str, dict[str, str]]]:
        """The new rows of the runs, and of the shared cells, that were written to."""
        runs: dict[int, dict[str, str]] = {}
        shared: dict[str, dict[str, str]] = {}
        gone = [key for key, text in writes.items() if text is None]
        for key, text in writes.items():
            if (number := _owner(key, text)) is not None:
                if number not in runs:
                    runs[number] = _rows_of(look, number)
                runs[number][key] = text or ""
            elif key != keys.META and _is_shared(key) and not self._bookkeeping.drops(key):
                if (name := cells.cell_of(key)) not in shared:
                    if text is None and key not in look.rows(name):
                        # It came and went within the move, as a queued call does.
                        continue
                    shared[name] = dict(look.rows(name))
                shared[name].pop(key, None)
                if text is not None:
                    shared[name][key] = self._bookkeeping.shared_row(key, text)
        for number, rows in runs.items():
            # A row leaves an index only when its call or run is written too.
            for key in gone:
                rows.pop(key, None)
            runs[number] = self._bookkeeping.run_rows(f"r{number}", rows)
        return runs, shared

    def _shared_positions(
        self, runs: Mapping[int, Rows], shared: Mapping[str, Rows], latest: int
    ) -> set[int]:
        found = (positions.found_in(rows, latest) for rows in shared.values())
        return set().union(*found, *map(self._bookkeeping.predicted_causes, runs.values()))


def _unrelated_mail(
    number: int, rows: Rows, letters: set[int], latest: int
) -> tuple[set[int], int]:
    """Mail is compared with other mail and with where a run began, not with what it did later."""
    if not letters:
        return letters, 0
    besides_cursors = {key: text for key, text in rows.items() if range_of(key) != "taken"}
    began = decode(RunRecord, rows[keys.run(f"r{number}")]).cause
    return letters - positions.found_in(besides_cursors, latest), began


def _is_shared(key: str) -> bool:
    return home_of(key) not in (Home.INDEX, Home.NOWHERE)


def _owner(key: str, text: str | None) -> int | None:
    if text is not None and home_of(key) is Home.INDEX:
        return keys.run_number(Waiter.of(text).run)
    if text is not None and key.startswith(keys.REQUESTS):
        return keys.run_number(decode(RequestRecord, text).run)
    return cells.owner_of(key)


def _rows_of(look: Look, number: int) -> dict[str, str]:
    rows = dict(look.rows(cells.run_cell(number)))
    for index in INDEXES:
        rows |= look.rows(cells.index_cell(index, number))
    return rows


def _put_run(look: Look, number: int, rows: Rows) -> None:
    own: dict[str, str] = {}
    indexes: dict[str, dict[str, str]] = {index: {} for index in INDEXES}
    for key, text in rows.items():
        indexes.get(range_of(key), own)[key] = text
    look.replace(cells.run_cell(number), own)
    for index, entries in indexes.items():
        look.replace(cells.index_cell(index, number), entries)
