"""Feeds lines to a running executive.

A thread reads and submits, as a read may block for ever. The main thread only looks in now and
then, so it always notices an interrupt, or that the executive has died. Neither is woken for each
signal: every switch of threads takes Python's lock from the executive.
"""

import threading
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

import bt_exec as bt
from bt_exec.cli.lines import Line, Lookahead
from bt_exec.cli.tally import Tally

MOST_LINES_AHEAD = 512
MOST_CHARACTERS_AHEAD = 4 * 1024 * 1024
PULSE_SECONDS = 0.1
LONGEST_HOLD_SECONDS = 1


class _Submitted(NamedTuple):
    line: Line
    reply: Future[bt.Reply]


class Feed:
    """The executive is held at first, as lines that wait may stop a payment that it has queued.

    It stays so until a file's last protective signal has been read. A stream may never end, so that
    holds it only for a moment.
    """

    def __init__(
        self,
        executive: bt.Executive,
        lines: Iterable[Line],
        tally: Tally,
        lookahead: Lookahead | None = None,
    ) -> None:
        self._lookahead = lookahead
        self._executive = executive
        self._tally = tally
        self._lock = threading.Lock()
        self._ahead: deque[_Submitted] = deque()
        self._characters_ahead = 0
        self._is_stopped = False
        self._is_held, self._hold_until = True, time.monotonic() + LONGEST_HOLD_SECONDS
        self._idle: Future[None] = Future()
        self.has_read_all = False
        threading.Thread(target=self._read, args=[lines], name="bt-exec input", daemon=True).start()

    def is_working(self) -> bool:
        """Wait a moment. False once input has ended and the executive is idle."""
        before = self._tally.total
        ended, _ = wait([self._executive.stopped, self._idle], PULSE_SECONDS, FIRST_COMPLETED)
        self.count_replies()
        for end in ended:
            end.result()
        is_quiet = self._tally.total == before and not self._ahead
        must_hold = self._lookahead and self._lookahead.may_protect_after(self._tally.total)
        if self._is_held and not must_hold and (is_quiet or time.monotonic() > self._hold_until):
            self._is_held = False
            self._executive.release()
        return not ended

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True

    def count_replies(self) -> None:
        with self._lock:
            while self._ahead and self._ahead[0].reply.done():
                line, reply = self._ahead.popleft()
                self._characters_ahead -= len(line.signal.text)
                if reply.exception() is None:
                    self._tally.add(line, reply.result())

    def _read(self, lines: Iterable[Line]) -> None:
        try:
            for line in lines:
                with self._lock:
                    if self._is_stopped:
                        return
                    self._ahead.append(_Submitted(line, self._executive.submit(line.signal)))
                    self._characters_ahead += len(line.signal.text)
                while self._is_full():
                    self._wait_for(share=0.5)
            self.has_read_all = True
            self._wait_for(share=1)
            self._executive.release()
            self._executive.wait_until_idle()
        except BaseException as error:
            self._idle.set_exception(error)
        else:
            self._idle.set_result(None)

    def _is_full(self) -> bool:
        return (
            len(self._ahead) >= MOST_LINES_AHEAD or self._characters_ahead >= MOST_CHARACTERS_AHEAD
        )

    def _wait_for(self, share: float) -> None:
        """Until that share of the lines that are ahead have their replies."""
        with self._lock:
            if not self._ahead:
                return
            last = self._ahead[int((len(self._ahead) - 1) * share)]
        last.reply.exception()
        self.count_replies()
