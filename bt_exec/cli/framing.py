"""Finds where each signal in a stream begins and ends, in bounded memory.

A signal may have a line to itself, be spread over many, or be an item of a JSON batch. Nothing is
parsed here: what is damaged is cut out as it stands, so that the kernel can say what is wrong with
it and the signals around it are still taken.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from bt_exec.drivers.inputs import from_bytes, unreadable
from bt_exec.kernel.cloudevent import DEEPEST_NESTING, LARGEST_SIGNAL, TOO_DEEP, TOO_LARGE
from bt_exec.kernel.events import SignalReceived

LONGEST_PIECE = len(codecs.BOM_UTF8) + LARGEST_SIGNAL
# Up to here it is worth following the brackets of a signal that will be refused, to find its end.
DEEPEST_FOLLOWED = 16 * DEEPEST_NESTING

_LINE_END = re.compile(rb"\r*\n|\r")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_STRUCTURE = re.compile(rb'["{}\[\],]')
_REST_OF_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_WITHIN_JSON = b'"]},:-0123456789tfn'
_NOT_A_GAP = re.compile(rb"[^\s,]")


class Line(NamedTuple):
    """A signal, with the line on which it begins and, in a batch, its position there."""

    number: int
    signal: SignalReceived
    item: int = 0

    @property
    def place(self) -> str:
        return f"line {self.number}" + (f", item {self.item}" if self.item else "")


def signals_in(chunks: Iterable[bytes]) -> Iterator[Line]:
    framer = _Framer()
    for piece, ends_a_line in _pieces(chunks):
        yield from framer.take(piece, ends_a_line)
    yield from framer.finish()


def _pieces(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each line as soon as it is whole. A very long one comes in several pieces."""
    line, is_after_cr = bytearray(), False
    for chunk in chain(filter(None, chunks), [b"\r"]):
        *whole, rest = _LINE_END.split(chunk.removeprefix(b"\n") if is_after_cr else chunk)
        is_after_cr = chunk.endswith(b"\r")
        for end in whole:
            yield bytes(line + end), True
            line = bytearray()
        line += rest
        if len(line) > LONGEST_PIECE:
            yield bytes(line), False
            line = bytearray()


class _Framer:
    _began: int
    """The line on which the open signal began, or 0 between signals."""
    _text: bytearray
    _open: bytearray
    """Its brackets that are not yet closed."""
    _last: bytes
    _is_in_a_string: bool
    _is_escaped: bool

    def __init__(self) -> None:
        self._number = 0
        self._is_within_a_line = self._is_skipping = False
        self._items: int | None = None
        """Counts them while a batch is open."""
        self._batch_began = 0
        self._clear()

    def take(self, piece: bytes, ends_a_line: bool) -> Iterator[Line]:
        if not self._is_within_a_line:
            self._number, self._is_skipping = self._number + 1, False
            # Files that were joined have a mark on more lines than the first.
            piece = piece.removeprefix(codecs.BOM_UTF8)
            if self._began and self._is_cut_before(piece):
                yield self._cut_out()
            if not self._began and piece.startswith(b"["):
                # No signal is a list, so a batch that is still open was cut short.
                yield from self.finish()
            if not self._began and self._items is None and _stands_alone(piece, ends_a_line):
                self._is_skipping = True
                if piece.strip() or not ends_a_line:
                    yield Line(self._number, from_bytes(piece))
        self._is_within_a_line = not ends_a_line
        if not self._is_skipping:
            yield from self._scan(piece)
        if ends_a_line and self._began:
            # No JSON string goes on to the next line.
            if self._is_in_a_string or not self._open:
                yield self._cut_out()
            else:
                self._keep(b"\n")

    def finish(self) -> Iterator[Line]:
        if self._began:
            yield self._cut_out()
        elif self._items is not None:
            self._items = None
            problem = "not JSON: this batch has no closing ], so the file may be cut short"
            yield Line(self._batch_began, unreadable(b"[", problem))

    def _is_cut_before(self, line: bytes) -> bool:
        """Whether the open signal must have been cut short, as this line is no part of it."""
        if (first := line.lstrip()[:1]) not in (b"{", b"["):
            return first not in _WITHIN_JSON
        expects_a_value = self._last == b":" or (self._open[-1:] == b"[" and self._last in b"[,")
        is_an_event = line.startswith((b"{", b"[{")) and b'"source"' in line and b'"type"' in line
        return is_an_event or not expects_a_value

    def _scan(self, piece: bytes) -> Iterator[Line]:
        at = 0
        while at < len(piece):
            if not self._began:
                if not (found := _NOT_A_GAP.search(piece, at)):
                    return
                if self._is_a_batchs_bracket(found[0]):
                    at = found.end()
                    continue
                at, self._began = found.start(), self._number
                self._items = None if self._items is None else self._items + 1
            end = self._end_of_value(piece, at)
            self._keep(piece[at:end])
            if len(self._open) > DEEPEST_FOLLOWED:
                self._problem, self._is_skipping = TOO_DEEP, True
                yield self._cut_out()
                self._items = None
                return
            if end is None:
                return
            yield self._cut_out()
            at = end

    def _is_a_batchs_bracket(self, mark: bytes) -> bool:
        if mark != (b"[" if self._items is None else b"]"):
            return False
        self._items, self._batch_began = 0 if self._items is None else None, self._number
        return True

    def _end_of_value(self, piece: bytes, start: int) -> int | None:
        """None if it goes on beyond this piece."""
        at = start + self._is_escaped
        self._is_escaped = False
        while len(self._open) <= DEEPEST_FOLLOWED:
            if self._is_in_a_string:
                rest = _REST_OF_STRING.match(piece, at)
                at = rest.end() if rest else at
                if piece[at : at + 1] != b'"':
                    self._is_escaped = at < len(piece)
                    return None
                at, self._is_in_a_string = at + 1, False
            if not (found := _STRUCTURE.search(piece, at)):
                return None
            at, mark = found.end(), found[0]
            if mark == b'"':
                self._is_in_a_string = True
            elif mark in b"{[":
                self._open += mark
            elif not self._open:
                return found.start() if self._size or found.start() > start else at
            elif mark != b",":
                del self._open[-1]
                if not self._open:
                    return at
        return None

    def _keep(self, part: bytes) -> None:
        self._size += len(part)
        self._last = part.rstrip()[-1:] or self._last
        if self._size <= LARGEST_SIGNAL:
            self._text += part
        else:
            self._problem = TOO_LARGE

    def _cut_out(self) -> Line:
        text = bytes(self._text).rstrip()
        signal = unreadable(text, self._problem) if self._problem else from_bytes(text)
        line = Line(self._began, signal, self._items or 0)
        self._clear()
        return line

    def _clear(self) -> None:
        self._began = self._size = 0
        self._text, self._open = bytearray(), bytearray()
        self._last, self._problem = b"", ""
        self._is_in_a_string = self._is_escaped = False


def _stands_alone(line: bytes, is_whole: bool) -> bool:
    """Whether it is neither a batch nor the first line of an object that goes on."""
    first = line.lstrip()[:1]
    if first != b"{" or not is_whole:
        return first != b"["
    # No printer breaks a first line elsewhere, so on a live stream most damage is told at once.
    if not line.rstrip().endswith((b"{", b"[", b",")):
        return True
    bare = _STRING.sub(b"", line)
    return bare.count(b"{") <= bare.count(b"}")
