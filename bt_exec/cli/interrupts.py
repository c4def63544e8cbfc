"""Ctrl-C and SIGTERM ask for a clean stop. A Ctrl-C after that leaves at once."""

import os
import signal
from contextlib import suppress
from types import FrameType

from bt_exec.cli.exits import BY_SIGNAL

STOPPING = "Stopping: letting the calls in flight end. Press Ctrl-C to leave at once."
_LEAVING = b"\nLeaving now. The next run recovers the calls that were in flight.\n"
_SHOW_CURSOR = b"\x1b[?25h"


class Interrupts:
    """Takes over both signals until `release`. `exit_code` is set by the first."""

    def __init__(self) -> None:
        self.exit_code: int | None = None
        self._before = {n: signal.signal(n, self._handle) for n in (signal.SIGINT, signal.SIGTERM)}

    def release(self) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.exit_code is None:
            self.exit_code = BY_SIGNAL + number
        elif number == signal.SIGINT:
            # Not for SIGTERM, which supervisors send to both a process and its group.
            with suppress(OSError):
                os.write(2, _LEAVING + (_SHOW_CURSOR if os.isatty(2) else b""))
            os._exit(BY_SIGNAL + number)
