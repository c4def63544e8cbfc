"""A line on the terminal that shows that long work is moving. Short work shows nothing."""

import sys
import time
from typing import TYPE_CHECKING, Self

from bt_exec.cli.lines import SignalFile
from bt_exec.cli.tally import Tally
from bt_exec.views.text import counted

if TYPE_CHECKING:
    from rich.status import Status

QUIET_SECONDS = 0.5
REFRESH_SECONDS = 0.1


class Progress:
    def __init__(self, source: SignalFile | None, tally: Tally, *, wanted: bool) -> None:
        self._source, self._tally = source, tally
        self._is_on = wanted and sys.stderr.isatty() and not (source and source.is_keyboard)
        self._began = time.monotonic()
        self._due = self._began + QUIET_SECONDS
        self._status: Status | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._status:
            self._status.stop()

    def show(self, *, has_read_all: bool = False) -> None:
        if not self._is_on or (now := time.monotonic()) < self._due:
            return
        self._due = now + REFRESH_SECONDS
        if has_read_all:
            doing = ", finishing calls and retries"
        else:
            fraction = self._source.fraction_read if self._source else None
            doing = "" if fraction is None else f", {fraction:.0%} of the file"
        text = f"{counted(self._tally.total, 'signal')} read{doing} ({now - self._began:.0f} s)"
        if self._status is None:
            from rich.console import Console

            self._status = Console(stderr=True, soft_wrap=True, markup=False).status(text)
            self._status.start()
        self._status.update(text)
