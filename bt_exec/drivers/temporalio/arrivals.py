"""What a round must know of the posts that wait, and only the history can tell.

A workflow learns of a post when a worker next runs it, which may be hours after it was made. And
it shows a round no more posts than that could take.
"""

from collections import deque
from collections.abc import Iterable

from bt_exec.drivers.protective import Sieve, text_in
from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import Arrived, History
from bt_exec.drivers.temporalio.wire import Post, Record, Round, Written
from bt_exec.kernel.flow.holdback import Holdback, Unread

MOST_SIFTED_AT_ONCE = 200
_EVENTS_OF_A_TASK = 2
"""Those of a task that is being tried again are not in the history."""


class Arrivals:
    """For one run of a partition, on one worker."""

    def __init__(
        self, blobs: Blobs, partition: str, run_id: str, protective: Sieve, news: Sieve
    ) -> None:
        self._blobs, self._protective, self._news = blobs, protective, news
        self._history = History(blobs.client, names.workflow_id(blobs.unit, partition), run_id)
        self.run_id = run_id
        self.holdback = Holdback()
        self.dates: dict[str, int] = {}
        self._taken: set[str] = set()
        self._may_protect: dict[str, int] = {}
        self._unsifted: deque[tuple[Post, Sieve]] = deque()

    async def catch_up(self, request: Round) -> None:
        # What is there at first may have waited for a worker, and calls with it.
        sieve = self._protective if self._history.position else self._news
        end = request.history_events - _EVENTS_OF_A_TASK if request.has_more_posts else 0
        wanted = {post.id for post in request.posts if post.kind == "signals"}
        while self._history.position < end or not self.dates.keys() >= wanted:
            if self._history.is_closed:
                raise LookupError("another worker has taken the partition further")
            for happening in await self._history.more():
                if isinstance(happening, Arrived):
                    self._add(happening, sieve)
                elif isinstance(happening, Record):
                    self.forget(happening.taken)
        # A round takes at least one.
        if len(wanted) > 1 or request.has_more_posts:
            await self._sift()

    def forget(self, taken: Iterable[str]) -> None:
        for post_id in taken:
            self._taken.add(post_id)
            self._may_protect.pop(post_id, None)
        while self._unsifted and self._unsifted[0][0].id in self._taken:
            self._unsifted.popleft()

    def unread(self) -> dict[int, Unread]:
        numbers = self._may_protect.values()
        return {0: Unread(next(iter(numbers)), next(reversed(numbers)))} if numbers else {}

    def _add(self, arrived: Arrived, sieve: Sieve) -> None:
        post = arrived.post
        if post.id in self.dates or post.kind == "report":
            return
        self.dates[post.id] = arrived.instant
        if post.id not in self._taken:
            self._may_protect[post.id] = len(self.dates)
            if post.kind == "signals":
                self._unsifted.append((post, sieve))

    async def _sift(self) -> None:
        for _ in range(min(len(self._unsifted), MOST_SIFTED_AT_ONCE)):
            post, sieve = self._unsifted.popleft()
            blob = post.events if sieve else None
            events = await self._blobs.open(list[Written], blob) if blob else []
            if not any(sieve.catches(text_in(fields)) for _, fields in events):
                self._may_protect.pop(post.id, None)
