"""The `-mark` file: how far the store beside it is known to have come.

It is written after each commit and before anything is acknowledged, but without a sync. So it may
lag behind the store, and is never ahead of a sound one. The executive and those who post to the
inbox write a line each, so that neither waits for the other.
"""

import os
import zlib
from pathlib import Path
from typing import NamedTuple

from msgspec import json

from bt_exec.drivers.store import files

_LINE = 256


class Progress(NamedTuple):
    """The executive's line."""

    identity: str = ""
    opening: int = 0
    """The latest opening that has been begun."""
    folded: int = 0
    """The latest that has reached the store's own file, and not only its log."""
    seq: int = 0
    instant: int = 0
    """That of the entry `seq`."""


def read(path: Path) -> tuple[Progress | None, int]:
    """The progress, and the number of the last input posted. A torn line says nothing."""
    try:
        text = files.beside(path, "mark").read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None, 0
    progress, posted = _checked(text[:_LINE]), _checked(text[_LINE:])
    return (
        json.decode(progress, type=Progress) if progress else None,
        int(posted or 0) if progress else 0,
    )


class Mark:
    """The file, open for writing."""

    def __init__(self, path: Path) -> None:
        self._path = files.make_beside(path, "mark")
        self._file = self._path.open("r+b", buffering=0)

    def begin_again(self, progress: Progress) -> None:
        """For another store than the one that it spoke of."""
        self._write(0, _line(progress) + _line(0))
        self.sync()
        files.sync(self._path.parent)

    def note(self, progress: Progress) -> None:
        self._write(0, _line(progress))

    def note_posted(self, number: int) -> None:
        self._write(_LINE, _line(number))

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, offset: int, lines: bytes) -> None:
        if hasattr(os, "pwrite"):
            os.pwrite(self._file.fileno(), lines, offset)
        else:
            self._file.seek(offset)
            self._file.write(lines)


def _line(value: object) -> bytes:
    text = json.encode(value)
    return (b"%08x %s" % (zlib.crc32(text), text)).ljust(_LINE - 1) + b"\n"


def _checked(line: bytes) -> bytes:
    check, _, text = line.rstrip().partition(b" ")
    return text if check == b"%08x" % zlib.crc32(text) else b""
