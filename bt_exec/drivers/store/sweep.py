"""Sweeps a store's ledger after each prune, a few chunks with each commit."""

from msgspec import Raw, json
from pydantic_core import from_json

from bt_exec.drivers.store.chunks import MOST_BYTES, MOST_ENTRIES, Stored
from bt_exec.drivers.store.format_2 import Format2
from bt_exec.drivers.sweeping.sweep import Sweep
from bt_exec.ledger import facts
from bt_exec.ledger.events import Entry


class Sweeper:
    def __init__(self) -> None:
        self._pass: _Pass | None = None
        self._next_at = 0
        self._is_due = self._is_asked_for = False

    @property
    def has_work(self) -> bool:
        return self._is_due or self._pass is not None

    @property
    def is_awaited(self) -> bool:
        """A person has asked for the prune. The retention's can wait for commits to ride with."""
        return self._is_asked_for and self.has_work

    def follow(self, pruned: Entry) -> None:
        if pruned.kind == facts.StorePruned.KIND:
            self._pass, self._is_due, self._is_asked_for = None, True, True
        elif not self.has_work and pruned.seq >= self._next_at:
            self._is_due, self._is_asked_for = True, False

    def go_on(self, tables: Format2, chunks: int) -> None:
        """Within a write transaction."""
        if self._pass is None:
            self._pass, self._is_due = _Pass(tables), False
            # The tail may have old entries, and rows that have been pruned from the state.
            oldest = next((p.rows()[0] for each in tables.tail.commits for p in each.pieces), None)
            if self._is_asked_for or (oldest and oldest.instant < self._pass.sweep.before):
                tables.pack(0)
        elif not all(self._pass.take_a_chunk() for _ in range(chunks)):
            self._next_at, self._pass = self._pass.sweep.next_at, None


class _Pass:
    def __init__(self, tables: Format2) -> None:
        self._chunks = tables.chunks
        self.sweep = Sweep(tables, lambda row: from_json(bytes(row.data)), _stored)
        self._judged = 0
        self._small: list[int] = []
        """The chunk before that, if so little is left of it that it joins the next."""

    def take_a_chunk(self) -> bool:
        """False once it has finished."""
        chunks, judged = self._chunks, self._judged
        following = None if self.sweep.has_passed_the_limit else chunks.reaching(judged + 1)
        if following is None:
            if judged and not self.sweep.has_passed_the_limit:
                self._rewrite(judged)
            return False
        self.sweep.judge(chunks.rows(following))
        if judged:
            self._rewrite(judged)
        self._judged = following
        return True

    def _rewrite(self, chunk: int) -> None:
        joined = [*self._small, chunk]
        rows = [row for each in joined for row in self._chunks.rows(each)]
        left = self.sweep.left_of(rows)
        if self._small or left != rows:
            self._chunks.replace(joined, left)
        size = sum(len(row.data) for row in left)
        self._small = [chunk] * (0 < len(left) < MOST_ENTRIES // 2 and size < MOST_BYTES // 2)


def _stored(entry: Entry) -> Stored:
    return Stored._make((*entry[:-1], Raw(json.encode(entry.data))))
