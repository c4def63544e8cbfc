"""Finding runs by a part of their key, and counting those that a filter admits.

Each is bounded, so on a large store it may say "at least", or find only the keys that begin so.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.state.view import View, first
from bt_exec.query.pages import MOST_SEARCHED, Page, Paged, RunFilter
from bt_exec.query.records import Records, row_of
from bt_exec.query.rows import Run, RunStatus
from bt_exec.query.runs import number_of

MOST_BY_KEY = 1_000
MOST_SPELLINGS = 32


@dataclass(frozen=True, slots=True)
class Count:
    number: int
    is_exact: bool


def find_runs(records: Paged, wanted: RunFilter, after: int | None, limit: int) -> Page[Run]:
    """Newest first. The first page is filled up with runs of any age whose key begins so."""
    with records._snapshot() as view:
        page = records.runs_page(wanted, after, limit)
        room = limit - len(page.items)
        if not (wanted.text and after is None and page.next and room):
            return page
        older = runs_among(records, _beginning_with(view, wanted.text), wanted, page.next, room)
    return Page([*page.items, *older.items], page.next)


def runs_among(
    records: Records, ids: Iterable[str], wanted: RunFilter, after: int | None, limit: int
) -> Page[Run]:
    """Newest first."""
    numbers = sorted({n for n in map(number_of, ids) if after is None or n < after}, reverse=True)
    runs: list[Run] = []
    with records._snapshot() as view:
        for searched, number in enumerate(numbers, 1):
            run = read(view, RunRecord, keys.run(f"r{number}"))
            if run and wanted.status in (None, run.status) and wanted.admits(run):
                runs.append(row_of(view, run))
            if (len(runs) == limit or searched == MOST_SEARCHED) and searched < len(numbers):
                return Page(runs, number)
    return Page(runs, None)


def count_runs(records: Paged, wanted: RunFilter) -> dict[RunStatus, Count]:
    """By status, whichever `wanted` names. A status that may have no such run can be left out."""
    with records._snapshot() as view:
        totals = records.run_counts()
        if replace(wanted, status=None) == RunFilter(responses=True):
            return {status: Count(number, True) for status, number in totals.items()}
        by_key = _beginning_with(view, wanted.text) if wanted.text else []
        keyed = runs_among(records, by_key, replace(wanted, status=None), None, MOST_SEARCHED).items
        counts = {}
        for status, total in totals.items():
            page = records.runs_page(replace(wanted, status=status), None, MOST_SEARCHED)
            found = {run.id for run in (*page.items, *keyed) if run.status == status}
            counts[status] = Count(len(found), page.next is None or len(found) == total)
    return counts


def count_among(records: Records, ids: Iterable[str], wanted: RunFilter) -> dict[RunStatus, Count]:
    page = runs_among(records, ids, replace(wanted, status=None), None, MOST_SEARCHED)
    counts = Counter(run.status for run in page.items)
    return {status: Count(number, page.next is None) for status, number in counts.items()}


def _beginning_with(view: View, text: str) -> list[str]:
    """The ids of runs whose key begins with the text in any case, or whose id it is."""
    rows = (row for start in _spellings(view, text) for row in _keyed(view, start))
    ids = [id for _, id in islice(rows, MOST_BY_KEY)]
    is_an_id = text[0] in "rR" and text[1:].isascii() and text[1:].isdecimal()
    return [*ids, text.lower()] if is_an_id else ids


def _spellings(view: View, text: str) -> list[str]:
    """It walks the index a character at a time, and keeps only spellings that some key has."""
    starts = [keys.KEYED]
    for character in text:
        cases = dict.fromkeys(map(keys.part, (character, character.upper(), character.lower())))
        longer = (start + case for start in starts for case in cases)
        starts = [start for start in longer if _is_begun(view, start)][:MOST_SPELLINGS]
    return starts


def _is_begun(view: View, start: str) -> bool:
    return any(key.startswith(start) for key, _ in first(view, keys.KEYED, 1, start))


def _keyed(view: View, start: str) -> Iterator[tuple[str, str]]:
    return takewhile(lambda row: row[0].startswith(start), view.scan(keys.KEYED, start))
