"""Finds the episodes and the world in what an audit is given, for Python and the command alike."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import IO, Any, NamedTuple

from pydantic import BaseModel

from bt_exec.analysis.audit.recording import an_object
from bt_exec.files.framing import Limits, frames_in
from bt_exec.files.json_files import parsed
from bt_exec.files.text import CHUNK
from bt_exec.model.errors import Error, brief

File = str | os.PathLike[str] | IO[str] | IO[bytes]

LARGEST_WORLD = 256 * 1024 * 1024
LINES_AT_ONCE = 2000
_EPISODE = Limits(
    32 * 1024 * 1024, "the episode is over 32 MiB. Split it.", "the episode is nested too deep"
)
_BY_DEFAULT = ("utf-8", "ascii")
_FORMS = "Give a path, an open file, or a list of dicts."


class Entry(NamedTuple):
    """What should be an episode, as JSON or as a dict, and where it was found."""

    given: object
    line: int
    item: int = 0
    problem: str = ""

    @property
    def name(self) -> str | int:
        """For an episode with no id."""
        return f"line {self.line}, item {self.item}" if self.item else self.line

    def content(self) -> Mapping[str, Any]:
        if self.problem:
            raise Error(self.problem)
        given = self.given
        return an_object(parsed(given) if isinstance(given, str | bytes) else given, "the episode")


def episodes_in(chunks: Iterable[bytes]) -> Iterator[Entry]:
    return _with_bare_chats_joined(_framed(chunks))


def _with_bare_chats_joined(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Messages that stand where episodes should are one chat, up to the end of their list."""
    messages: list[object] = []
    line = 0
    for entry in entries:
        with suppress(Error):
            entry = entry._replace(given=entry.content())
        is_a_message = _is_a_message(entry.given)
        if messages and (entry.item == 1 or not is_a_message):
            yield Entry({"messages": messages}, line)
            messages = []
        if is_a_message:
            line = line if messages else entry.line
            messages.append(entry.given)
        else:
            yield entry
    if messages:
        yield Entry({"messages": messages}, line)


def _is_a_message(given: object) -> bool:
    fields = dict(given) if isinstance(given, BaseModel) else given
    keys = fields.keys() if isinstance(fields, Mapping) else set()
    return "role" in keys and keys.isdisjoint(("calls", "messages", "choices"))


def _framed(chunks: Iterable[bytes], first_line: int = 1) -> Iterator[Entry]:
    for frame in frames_in(chunks, _EPISODE):
        yield Entry(frame.raw, frame.line + first_line - 1, frame.item, frame.problem)


def world_in(chunks: Iterable[bytes]) -> Mapping[str, Any]:
    raw = bytearray()
    for chunk in chunks:
        raw += chunk
        if len(raw) > LARGEST_WORLD:
            raise Error("the world is over 256 MiB. Keep the rows that episodes use.")
    return an_object(parsed(bytes(raw)), "the world")


def entries_of(episodes: Any) -> Iterator[Entry]:
    if not _is_a_file(episodes):
        if isinstance(episodes, bytes | Mapping) or not isinstance(episodes, Iterable):
            raise Error(f"audit: episodes cannot be of type {type(episodes).__name__}. {_FORMS}")
        yield from _with_bare_chats_joined(_listed(episodes))
        return
    try:
        yield from episodes_in(_chunks(episodes))
    except Error as error:
        name = _name_of(episodes)
        raise Error(f"audit: cannot read episodes from {name}: {error}. {_FORMS}") from None


def world_of(world: Any) -> BaseModel | Mapping[str, Any] | None:
    try:
        return world_in(_chunks(world)) if _is_a_file(world) else world
    except Error as error:
        raise Error(f"audit: cannot read the world from {_name_of(world)}: {error}") from None


def _listed(episodes: Iterable[Any]) -> Iterator[Entry]:
    """Lines that follow each other are read as the file that they came from."""
    for are_lines, run in groupby(enumerate(episodes, 1), lambda each: _is_a_line(each[1])):
        for number, episode in run:
            if are_lines:
                lines = chain([episode], (line for _, line in run))
                yield from _framed(_joined(lines), number)
            else:
                yield Entry(_encoded(episode) if isinstance(episode, str) else episode, number)


def _joined(lines: Iterator[str | bytes]) -> Iterator[bytes]:
    """Many at once, as an episode that is still open is decoded again with each chunk."""
    while some := [*islice(lines, LINES_AT_ONCE)]:
        yield b"".join(_encoded(line).rstrip() + b"\n" for line in some)


def _is_a_line(given: object) -> bool:
    return isinstance(given, str | bytes) and b"\n" not in _encoded(given).rstrip()


def _is_a_file(given: object) -> bool:
    is_open = hasattr(given, "read") and not isinstance(given, BaseModel)
    return is_open or isinstance(given, str | os.PathLike)


def _name_of(file: object) -> str:
    is_a_path = isinstance(file, str | os.PathLike)
    return brief(str(file if is_a_path else getattr(file, "name", "the file")))


def _chunks(file: Any) -> Iterator[bytes]:
    try:
        if isinstance(file, str | os.PathLike):
            with open(file, "rb") as opened:
                yield from _read(opened)
        else:
            yield from _read(_undecoded(file))
    except (OSError, ValueError) as error:
        raise Error(getattr(error, "strerror", None) or str(error)) from None


def _undecoded(file: IO[Any]) -> IO[Any]:
    """`open(path)` takes any file for UTF-8 or ASCII, and gives up at a byte that is not."""
    if isinstance(file, io.TextIOWrapper) and codecs.lookup(file.encoding).name in _BY_DEFAULT:
        with suppress(OSError):  # It is a pipe, or is being iterated.
            return file if file.tell() else file.buffer
    return file


def _read(file: IO[Any]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK):
        yield _encoded(chunk)


def _encoded(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text
