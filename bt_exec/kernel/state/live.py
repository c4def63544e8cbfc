"""The state that steps work on: rows, with the records among them kept as objects."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from bt_exec.kernel.state.records import decode, encode
from bt_exec.kernel.state.view import Overlay, Row, View

R = TypeVar("R")
Writes = dict[str, str | None]

MOST_BYTES_KEPT = 2_000_000
"""Of the records that stay decoded after a flush, by the length of their rows."""
_BYTES_A_RECORD = 500


class State(Overlay):
    """A record is decoded once, changed in place by any number of steps, and encoded at `flush`.

    Whoever reads its row before that gets it as it now is. To write the row lets go of the record.
    No record is shared with another `State`, so one laid over this is a copy to try things on.
    """

    def __init__(self, base: View) -> None:
        super().__init__(base)
        self._lent: dict[str, Any] = {}
        """The records that may have changed since the last flush."""
        self._kept: dict[str, tuple[Any, str]] = {}
        """Each record, with its row as that was last read or written."""
        self._size = 0

    def load(self, kind: type[R], key: str) -> R | None:
        record: R | None = self._lent.get(key)
        if record is None:
            record = kept[0] if (kept := self._kept.get(key)) else self.look(kind, key)
            if record is not None:
                self._lent[key] = record
        return record

    def look(self, kind: type[R], key: str) -> R | None:
        """As `load`, for a caller that will not change the record."""
        if (kept := self._kept.get(key)) is None:
            if (text := self.writes[key] if key in self.writes else self._beneath(key)) is None:
                return None
            kept = self._kept[key] = decode(kind, text), text
            self._size += len(text) + _BYTES_A_RECORD
        record: R = kept[0]
        return record

    def add(self, key: str, record: R) -> R:
        # The empty row holds its place in a scan.
        self._lent[key], self._kept[key], self.writes[key] = record, (record, ""), ""
        self._size += _BYTES_A_RECORD
        return record

    def flush(self) -> Writes:
        """All that has changed. The base must show it before this is read again."""
        for key in self._lent:
            self._encode(key)
        self._lent = {}
        if self._size > MOST_BYTES_KEPT:
            self._kept, self._size = {}, 0
        return self.take_writes()

    def get(self, key: str) -> str | None:
        if key in self._lent:
            return self._encode(key)
        writes = self.writes
        return writes[key] if key in writes else self._beneath(key)

    def put(self, key: str, value: str = "") -> None:
        if key in self._kept:
            self._let_go(key)
        self.writes[key] = value

    def delete(self, key: str) -> None:
        if key in self._kept:
            self._let_go(key)
        self.writes[key] = None

    def apply(self, writes: Mapping[str, str | None]) -> None:
        for key in self._kept.keys() & writes.keys():
            self._let_go(key)
        self.writes.update(writes)

    def first(self, prefix: str, limit: int = 1, after: str = "") -> list[Row]:
        if self.writes:
            rows = Overlay.first(self, prefix, limit, after)
        else:
            rows = self._first_beneath(prefix, limit, after)
        return [*map(self._as_it_now_is, rows)] if rows and self._lent else rows

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        return map(self._as_it_now_is, Overlay.scan(self, prefix, after))

    def _as_it_now_is(self, row: Row) -> Row:
        return (row[0], self._encode(row[0])) if row[0] in self._lent else row

    def _encode(self, key: str) -> str:
        record, before = self._kept[key]
        if (text := encode(record)) != before:
            self._kept[key], self.writes[key] = (record, text), text
            self._size += len(text) - len(before)
        return text

    def _let_go(self, key: str) -> None:
        self._lent.pop(key, None)
        self._size -= len(self._kept.pop(key)[1]) + _BYTES_A_RECORD


def read(view: View, kind: type[R], key: str) -> R | None:
    """A copy of a record, from any view."""
    text = view.get(key)
    return None if text is None else decode(kind, text)
