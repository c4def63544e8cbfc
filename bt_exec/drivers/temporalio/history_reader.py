"""A reader's copy of a partition, which it brings up to date from the history."""

from bt_exec.drivers.temporalio import names, roster
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.history import Arrived, Began, History, standing
from bt_exec.drivers.temporalio.replica import Replica
from bt_exec.drivers.temporalio.wire import Record
from bt_exec.model.errors import StoreError


class NoSuchPartition(StoreError):
    pass


class HistoryReader:
    def __init__(self, blobs: Blobs, partition: str) -> None:
        self._blobs, self._partition = blobs, partition
        self._history: History | None = None
        self.replica = Replica(blobs, partition)
        self.previous_run = ""
        self.waiting: dict[str, Arrived] = {}
        """The posts that no round has taken yet."""
        self._taken: set[str] = set()

    def partitions(self) -> list[str]:
        """Of the default partition's mirror: all the others, even those still to be welcomed."""
        joining = (post.member for post, _ in self.waiting.values() if post.kind == "join")
        return sorted({*roster.members(self.replica), *joining})

    def has_taken(self, run_id: str, post_id: str) -> bool:
        """A run hands over only once it has taken all its posts."""
        return post_id in self._taken or not (self._history and self._history.run_id == run_id)

    async def catch_up(self) -> None:
        client, unit = self._blobs.client, self._blobs.unit
        workflow_id = names.workflow_id(unit, self._partition)
        if (now := await standing(client, workflow_id)) is None:
            raise NoSuchPartition(f"Temporal does not have {names.in_words(unit, self._partition)}")
        if self._history is None or self._history.run_id != now.run_id:
            self._history = History(client, workflow_id, now.run_id)
        while self._history.position < now.length.events and not self._history.is_closed:
            await self.read_on()

    async def reach(self, post_id: str) -> int:
        """The date of a post that was made since `catch_up`. Temporal may hold it a moment."""
        while post_id not in (arrived := await self.read_on()):
            pass
        return arrived[post_id]

    async def read_on(self) -> dict[str, int]:
        assert self._history is not None
        arrived: dict[str, int] = {}
        try:
            for happening in await self._history.more():
                match happening:
                    case Began(start, previous):
                        await self.replica.begin(start)
                        self.previous_run, self.waiting, self._taken = previous, {}, set()
                    case Arrived(post, instant):
                        self.waiting[post.id] = happening
                        arrived.setdefault(post.id, instant)
                    case Record():
                        await self.replica.follow(happening)
                        self._taken.update(happening.taken)
                        for post_id in happening.taken:
                            self.waiting.pop(post_id, None)
        except BaseException:
            # Part of a page may have been taken.
            self._history, self.replica = None, Replica(self._blobs, self._partition)
            raise
        return arrived
