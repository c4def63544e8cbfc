"""The signals in a file, each with its place there."""

import os
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bt_exec.cli.files import InputFile
from bt_exec.drivers.inputs import from_bytes, unreadable
from bt_exec.drivers.protective import Sieve
from bt_exec.files.framing import Limits, frames_in
from bt_exec.files.text import CHUNK
from bt_exec.ledger.events import SignalReceived
from bt_exec.model.cloudevent import LARGEST_SIGNAL, TOO_DEEP, TOO_LARGE

LIMITS = Limits(LARGEST_SIGNAL, TOO_LARGE, TOO_DEEP)


class Line(NamedTuple):
    place: str
    signal: SignalReceived


class Lookahead:
    """Finds a regular file's last protective signal, on a thread, while the file is being read."""

    def __init__(self, descriptor: int, protective: Sieve) -> None:
        self._last: int | None = None
        # Standard input may have been given to us part read.
        arguments = os.dup(descriptor), os.lseek(descriptor, 0, os.SEEK_CUR), protective
        self._thread = threading.Thread(target=self._search, args=arguments, daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def may_protect_after(self, signals: int) -> bool:
        """Whether a protective signal comes after the first so many, or still might."""
        return self._last is None or self._last > signals

    def _search(self, descriptor: int, offset: int, protective: Sieve) -> None:
        last = 0
        try:
            for number, line in enumerate(signals_in(_chunks(descriptor, offset)), 1):
                if protective.catches(line.signal.text):
                    last = number
            self._last = last
        except OSError:
            # It stays unknown. The file's reader meets the same fault, and reports it.
            pass
        finally:
            os.close(descriptor)


def _chunks(descriptor: int, offset: int) -> Iterator[bytes]:
    while chunk := os.pread(descriptor, CHUNK, offset):
        offset += len(chunk)
        yield chunk


class SignalFile(InputFile):
    def __init__(self, name: str) -> None:
        super().__init__(name, "signals")

    def __iter__(self) -> Iterator[Line]:
        return signals_in(self.chunks())

    def look_ahead(self, protective: Sieve) -> Lookahead | None:
        """Before it is read. None if there is nothing to look for, or it is a stream."""
        if self._file is None or not (self._size and protective):
            return None
        return Lookahead(self._file.fileno(), protective)


def signals_in(chunks: Iterable[bytes]) -> Iterator[Line]:
    for frame in frames_in(chunks, LIMITS):
        raw, problem = frame.raw, frame.problem
        yield Line(frame.place, unreadable(raw, problem) if problem else from_bytes(raw))
