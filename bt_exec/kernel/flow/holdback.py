"""Holds ordinary calls until the protective signals that came before them are read (law 16).

To hold them until none at all is unread would let a steady stream starve them. So it notes the
calls that are queued and the last such signal that waits. Once that is read, those calls go, and
it notes the next.
"""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import View, first
from bt_exec.ledger.events import Advanced, Lane

MOST_NOTED = 512


class Unread(NamedTuple):
    """The numbers of the first and last protective signals that wait in one line."""

    first: int
    last: int


class Holdback:
    def __init__(self) -> None:
        self._places: dict[str, str] = {}
        self._awaited: Mapping[int, Unread] = {}

    def advanced(self, view: View, free: dict[Lane, int], unread: Mapping[int, Unread]) -> Advanced:
        """The step that sends what may be sent. `unread` has each line in which any wait."""
        if not (unread and self._places):
            self._awaited = unread
            self._places = dict(first(view, keys.queue("ordinary"), MOST_NOTED)) if unread else {}
        if not unread:
            return Advanced(free)
        lines = unread.keys() & self._awaited.keys()
        is_waiting = any(unread[line].first <= self._awaited[line].last for line in lines)
        only = [] if is_waiting else [*islice(self._places, free["ordinary"])]
        return Advanced(free | {"ordinary": len(only)}, only or None)

    def forget(self) -> None:
        """A protective signal is on its way, and is in no line yet."""
        self._places = {}

    def observe(self, left: Iterable[str]) -> None:
        """A call that has left its place is a new one if it comes back."""
        for place in left if self._places else ():
            self._places.pop(place, None)
