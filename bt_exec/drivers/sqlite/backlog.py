"""The lines in which signals wait for the engine. Each can tell where its protective ones are."""

from collections import deque
from concurrent.futures import Future
from contextlib import closing

from bt_exec.drivers.protective import Sieve, informative_signals, text_in
from bt_exec.drivers.store.inbox import IS_SIGNAL, Inbox
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.flow.holdback import Unread
from bt_exec.ledger.events import Event, Reply

MOST_SIFTED_AT_ONCE = 2_000
MOST_CHARACTERS_AT_ONCE = 4_000_000


class Inputs(deque[tuple[Event, Future[Reply]]]):
    """In memory. One thread at a time may add, while the engine's takes."""

    def __init__(self) -> None:
        super().__init__()
        self._added = self._dropped = 0
        self._protective: deque[int] = deque()

    def add(self, event: Event, reply: Future[Reply], *, is_protective: bool) -> None:
        self._added += 1
        if is_protective:
            self._protective.append(self._added)
        self.append((event, reply))

    def drop_first(self) -> None:
        self.popleft()
        self._dropped += 1
        if self._protective and self._protective[0] == self._dropped:
            self._protective.popleft()

    def unread(self) -> Unread | None:
        return Unread(self._protective[0], self._protective[-1]) if self._protective else None


class PostedSignals:
    """In the store's inbox. Each is sifted once, a page at a time, and till then may be protective.

    Of those that were left while no executive was up, any that tells the unit something counts.
    """

    def __init__(self, inbox: Inbox, protective: Sieve, program: Program) -> None:
        self._inbox, self._protective = inbox, protective
        self._news = informative_signals(program)
        self._last_old = inbox.newest
        self._sifted = 0
        self._found: deque[int] = deque()

    def unread(self) -> Unread | None:
        inbox, found = self._inbox, self._found
        while found and found[0] <= inbox.taken:
            found.popleft()
        self._sifted = max(self._sifted, inbox.taken)
        if self._sifted < inbox.newest and (self._protective or self._sifted < self._last_old):
            self._sift()
            if self._sifted < inbox.newest:
                return Unread(found[0] if found else self._sifted + 1, inbox.newest)
        return Unread(found[0], found[-1]) if found else None

    def _sift(self) -> None:
        query = f"SELECT id, data FROM inbox WHERE {IS_SIGNAL} AND id > ? AND id <= ? ORDER BY id"
        newest, size = self._inbox.newest, 0
        with closing(self._inbox.db.execute(query, (self._sifted, newest))) as rows:
            for count, (number, data) in enumerate(rows, 1):
                sieve = self._news if number <= self._last_old else self._protective
                if sieve.catches(text_in(data)):
                    self._found.append(number)
                size += len(data)
                if count == MOST_SIFTED_AT_ONCE or size >= MOST_CHARACTERS_AT_ONCE:
                    self._sifted = number
                    return
        self._sifted = newest
