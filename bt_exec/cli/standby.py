"""Lets any number of `bt-exec mcp`, and one `bt-exec serve`, share a store.

Hosts start and stop copies of an MCP server as they please. So each copy is the executive only if
no other is, and otherwise goes through the store's inbox. Two locks beside the store settle whose
turn it is: a copy holds `standby` while it is the executive, and gives way to whoever has `wanted`.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import bt_exec as bt
from bt_exec.cli.output import warn
from bt_exec.cli.tracing import traced_if_asked
from bt_exec.drivers.sqlite.executive import GRACE
from bt_exec.drivers.store import files, schema
from bt_exec.drivers.store.locks import Lock
from bt_exec.drivers.store.store import StoreRecords
from bt_exec.kernel.build.program import program_of
from bt_exec.ledger.events import Event, Reply
from bt_exec.query.records import UnitRecords, meta_of

LOOK_SECONDS = 0.2
START_SECONDS = 30
REPLY_SECONDS = 60
_WANTED, _STANDBY = "wanted", "standby"


@contextmanager
def taken_from_mcp(path: Path) -> Iterator[None]:
    """While this lasts, no `bt-exec mcp` is the store's executive."""
    with ExitStack() as locks:
        if files.beside(path, _STANDBY).exists():
            wanted, standby = (locks.enter_context(_lock(path, e)) for e in (_WANTED, _STANDBY))
            # If either is not to be had, the executive's own lock then refuses the start.
            if wanted.take(1):
                standby.take(GRACE + 10)
        yield


class Standby(StoreRecords, UnitRecords):
    """Reads the store, and sees that it has an executive, for the length of a `with` block."""

    def __init__(
        self, unit: bt.Unit, path: Path, slots: int, retention: bt.Retention | None
    ) -> None:
        super().__init__(path)
        self._program = program_of(unit)
        self._new = partial(bt.Executive, unit, path, slots=slots, retention=retention)
        self._executive: bt.Executive | None = None
        self._holding = ExitStack()
        self._versions: set[str] | None = None
        """Those that it may take over from: its own, and the one that it has come to replace."""
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._stand_by, name="bt-exec standby", daemon=True)
        self.stopped: Future[None] = Future()

    def __enter__(self) -> Self:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        give_up = time.monotonic() + START_SECONDS
        while not (self._take_over() or self._is_made()):
            if time.monotonic() >= give_up:
                raise bt.StoreError(f"another process has {self._path}, and has not started on it.")
            time.sleep(LOOK_SECONDS)
        self._versions = {self._program.version, self._stored_version()}
        if len(self._versions) > 1:
            warn("warning: another version of the unit is running, and judges the calls for now.")
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closing.set()
        self._thread.join()
        self.stopped.result()

    def submit(self, event: Event) -> Reply:
        if executive := self._executive:
            try:
                return executive._submit(event)
            except bt.StoreError:
                raise
            except bt.Error:
                pass  # It has just given way, and has not taken this.
        store = bt.Store(self._path)
        [posted], give_up = store._post([event]), time.monotonic() + REPLY_SECONDS
        while (reply := store.reply(posted, wait=LOOK_SECONDS)) is None:
            if self._is_closing.is_set() or time.monotonic() >= give_up:
                raise bt.StoreError("the store has the input, but no executive has judged it yet")
        return reply

    def _stand_by(self) -> None:
        try:
            with self._holding:
                while not self._is_closing.wait(LOOK_SECONDS):
                    if self._executive is None:
                        self._take_over()
                    elif self._executive.stopped.done() or self._is_wanted():
                        self._executive = None
                        self._holding.close()
        except BaseException as error:
            self.stopped.set_exception(error)
        else:
            self.stopped.set_result(None)

    def _take_over(self) -> bool:
        with ExitStack() as holding:
            standby = holding.enter_context(_lock(self._path, _STANDBY))
            if self._is_wanted() or not standby.take(0) or self._is_claimed():
                return False
            if self._versions and self._stored_version() not in self._versions:
                # It would put the old rules back. Its host starts it again, with today's code.
                raise bt.Error(
                    "the unit has been deployed anew since this started. Start it again."
                )
            executive = self._new()
            holding.enter_context(traced_if_asked(executive))
            try:
                holding.enter_context(executive)
            except bt.StoreError:
                if self._is_claimed():
                    return False
                raise
            self._holding.push(holding.pop_all())
        self._executive, self._versions = executive, {self._program.version}
        return True

    def _is_wanted(self) -> bool:
        with _lock(self._path, _WANTED) as wanted:
            # Long enough to outwait another copy that is only asking.
            return not wanted.take(schema.GLANCE_SECONDS)

    def _is_claimed(self) -> bool:
        with schema.explained(self._path):
            return schema.is_claimed(self._path, patience=0)

    def _is_made(self) -> bool:
        """Another executive may be making it just now."""
        unit, ours = "", self._program.unit.name
        with suppress(bt.StoreError), self._snapshot() as view:
            unit = meta_of(view).unit
        if unit not in ("", ours):
            raise bt.StoreError(f"{self._path} belongs to the unit '{unit}', not to '{ours}'.")
        return bool(unit)

    def _stored_version(self) -> str:
        with self._snapshot() as view:
            return meta_of(view).version


def _lock(path: Path, ending: str) -> closing[Lock]:
    with schema.explained(path):
        return closing(Lock(files.make_beside(path, ending)))
