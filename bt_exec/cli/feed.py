"""Feeds lines to a running executive.

A thread reads and submits, as a read may block for ever. The main thread only takes news from a
queue, so it always notices an interrupt, or that the executive has died.
"""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import NamedTuple

import bt_exec as bt
from bt_exec.cli.framing import Line
from bt_exec.cli.tally import Tally

MOST_LINES_AHEAD = 512
MOST_CHARACTERS_AHEAD = 4 * 1024 * 1024
PULSE_SECONDS = 0.1
LONGEST_HOLD_SECONDS = 1


class _Judged(NamedTuple):
    place: str
    size: int
    reply: Future[bt.Reply]


class Feed:
    def __init__(self, executive: bt.Executive, lines: Iterable[Line], tally: Tally) -> None:
        self._executive = executive
        self._tally = tally
        self._news: SimpleQueue[_Judged | None] = SimpleQueue()
        self._room = threading.Condition()
        self._lines_ahead = self._characters_ahead = 0
        self._is_stopped = False
        self._is_held, self._hold_until = True, time.monotonic() + LONGEST_HOLD_SECONDS
        self._idle: Future[None] = Future()
        self._ends = [executive.stopped, self._idle]
        self.has_read_all = False
        for end in self._ends:
            end.add_done_callback(lambda _: self._news.put(None))
        threading.Thread(target=self._read, args=[lines], name="bt-exec input", daemon=True).start()

    def is_working(self) -> bool:
        """Wait a moment for news. False once input has ended and the executive is idle."""
        try:
            self._take(self._news.get(timeout=PULSE_SECONDS))
        except Empty:
            self._release_calls(is_input_quiet=True)
        else:
            self._release_calls(is_input_quiet=self.has_read_all)
        for end in self._ends:
            if end.done():
                end.result()
                return False
        return True

    def stop(self) -> None:
        with self._room:
            self._is_stopped = True
            self._room.notify()

    def drain(self) -> None:
        """Count the replies that are left, once the executive has closed."""
        while not self._news.empty():
            self._take(self._news.get())

    def _release_calls(self, *, is_input_quiet: bool) -> None:
        """Lines that are waiting at the start may stop a payment that the store has queued."""
        is_caught_up = is_input_quiet and not self._lines_ahead
        if self._is_held and (is_caught_up or time.monotonic() > self._hold_until):
            self._is_held = False
            self._executive.release()

    def _take(self, news: _Judged | None) -> None:
        if news is None:
            return
        if news.reply.exception() is None:
            self._tally.add(news.place, news.reply.result())
        with self._room:
            self._lines_ahead -= 1
            self._characters_ahead -= news.size
            self._room.notify()

    def _read(self, lines: Iterable[Line]) -> None:
        try:
            for line in lines:
                if not self._submit(line):
                    return
            self.has_read_all = True
            self._news.put(None)
            self._executive.wait_until_idle()
        except BaseException as error:
            self._idle.set_exception(error)
        else:
            self._idle.set_result(None)

    def _submit(self, line: Line) -> bool:
        size = len(line.signal.text)
        with self._room:
            self._room.wait_for(lambda: self._is_stopped or self._has_room())
            if self._is_stopped:
                return False
            self._lines_ahead += 1
            self._characters_ahead += size
            place = line.place
            self._executive.submit(line.signal).add_done_callback(
                lambda reply: self._news.put(_Judged(place, size, reply))
            )
        return True

    def _has_room(self) -> bool:
        return (
            self._lines_ahead < MOST_LINES_AHEAD and self._characters_ahead < MOST_CHARACTERS_AHEAD
        )
