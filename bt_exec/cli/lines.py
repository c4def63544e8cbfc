"""The signals in a file, each with its place there."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bt_exec.cli.files import InputFile
from bt_exec.cli.framing import Limits, frames_in
from bt_exec.drivers.inputs import from_bytes, unreadable
from bt_exec.kernel.cloudevent import LARGEST_SIGNAL, TOO_DEEP, TOO_LARGE
from bt_exec.kernel.events import SignalReceived

LIMITS = Limits(LARGEST_SIGNAL, TOO_LARGE, TOO_DEEP)


class Line(NamedTuple):
    place: str
    signal: SignalReceived


class SignalFile(InputFile):
    def __init__(self, name: str) -> None:
        super().__init__(name, "signals")

    def __iter__(self) -> Iterator[Line]:
        return signals_in(self.utf_8())


def signals_in(chunks: Iterable[bytes]) -> Iterator[Line]:
    for frame in frames_in(chunks, LIMITS):
        raw, problem = frame.raw, frame.problem
        yield Line(frame.place, unreadable(raw, problem) if problem else from_bytes(raw))
