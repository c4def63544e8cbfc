"""Reads a user's file or stream as its bytes arrive."""

import os
import select
import stat
from collections.abc import Iterator
from io import FileIO

from bt_exec.cli.exits import WrongCall
from bt_exec.files.text import CHUNK
from bt_exec.model.errors import Error


class InputFile:
    """A path, or - for standard input. What cannot be read is refused at once, before any work."""

    def __init__(self, name: str, holds: str) -> None:
        self._name, self._holds = name, holds
        self._read = 0
        try:
            status = os.fstat(0) if name == "-" else os.stat(name)
            # Opening a FIFO waits for its writer, and recovery must not wait for that.
            self._file = None if stat.S_ISFIFO(status.st_mode) else self._open()
        except OSError as error:
            raise WrongCall(self._cannot_read(error)) from None
        self._size = status.st_size if stat.S_ISREG(status.st_mode) else 0

    @property
    def is_keyboard(self) -> bool:
        return self._file is not None and self._file.isatty()

    @property
    def fraction_read(self) -> float | None:
        return min(self._read / self._size, 1) if self._size else None

    def _open(self) -> FileIO:
        # Unbuffered: a thread blocked in a buffered read would abort the interpreter's exit.
        return FileIO(0, closefd=False) if self._name == "-" else FileIO(self._name)

    def chunks(self) -> Iterator[bytes]:
        try:
            with self._file or self._open() as file:
                while (chunk := file.read(CHUNK)) != b"":
                    if chunk is None:  # Whoever shares the stream has made it non-blocking.
                        select.select([file], [], [])
                        continue
                    self._read += len(chunk)
                    yield chunk
        except OSError as error:
            raise Error(self._cannot_read(error)) from None

    def _cannot_read(self, error: OSError) -> str:
        name = "standard input" if self._name == "-" else self._name
        return f"cannot read {self._holds} from {name}: {error.strerror}"
