"""Reads a user's file or stream as its bytes arrive, in any encoding that its start declares."""

import codecs
import os
import select
import stat
from collections.abc import Iterable, Iterator
from io import FileIO
from itertools import chain

from bt_exec.cli.exits import WrongCall
from bt_exec.model.errors import Error

CHUNK = 64 * 1024
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"{\0": "utf-16-le",
    b"[\0": "utf-16-le",
    b"\0{\0": "utf-16-be",
    b"\0[\0": "utf-16-be",
}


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

    def utf_8(self) -> Iterator[bytes]:
        yield from as_utf_8(self._chunks())

    def _open(self) -> FileIO:
        # Unbuffered: a thread blocked in a buffered read would abort the interpreter's exit.
        return FileIO(0, closefd=False) if self._name == "-" else FileIO(self._name)

    def _chunks(self) -> Iterator[bytes]:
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


def as_utf_8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Windows shells redirect output as UTF-16, with a mark that says so."""
    head = b""
    for chunk in chunks:
        head += chunk
        if not any(mark.startswith(head) for mark in _WIDE_ENCODINGS):
            break
    everything = chain([head], chunks)
    for mark, encoding in _WIDE_ENCODINGS.items():
        if head.startswith(mark):
            return _transcoded(everything, encoding)
    return everything


def _transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Damage is passed on as bytes that are not UTF-8, so that only its line is refused."""
    decoder = codecs.getincrementaldecoder(encoding)("bt_exec.damage")
    for chunk in chunks:
        yield decoder.decode(chunk).encode(errors="surrogatepass")
    yield decoder.decode(b"", final=True).encode(errors="surrogatepass")


def _half_a_pair(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "\udfff", error.end


codecs.register_error("bt_exec.damage", _half_a_pair)
