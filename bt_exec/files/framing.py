"""Finds where each JSON value in a stream begins and ends, in bounded memory.

A value may have a line to itself, share one, be spread over many, or be an item of a batch. Nothing
is judged here: what is damaged is cut out as it stands, so that its reader can say what is wrong
with it and the values around it are still taken.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import msgspec

# Up to here it is worth following the brackets of a value that will be refused, to find its end on
# the line where it began.
DEEPEST_FOLLOWED = 1024
MOST_LIMITS_FOLLOWED = 4

_LINE_END = re.compile(rb"\r*\n|\r")
# Joined files bring their marks, `copy` adds Ctrl-Z, `jq --seq` writes record separators, and text
# from a web page has no-break spaces.
_GAP = re.compile(rb"(?:[ \t-\r,\x1a\x1e]++|\xef\xbb\xbf|\xc2\xa0)*+")
_STRUCTURE = re.compile(rb'["{}\[\],]')
_REST_OF_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_UP_TO_A_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_LITERAL = re.compile(rb"-?\d|(?:true|false|null)\b")
_UNPARSED = msgspec.json.Decoder(msgspec.Raw)


class Frame(NamedTuple):
    """A value, the line on which it begins and, in a batch or on a shared line, which it is.

    With a `problem`, `raw` may be only its start.
    """

    line: int
    item: int
    raw: bytes
    problem: str = ""

    @property
    def place(self) -> str:
        return f"line {self.line}" + (f", item {self.item}" if self.item else "")


class Limits(NamedTuple):
    largest: int
    too_large: str
    too_deep: str


def frames_in(chunks: Iterable[bytes], limits: Limits) -> Iterator[Frame]:
    framer = _Framer(limits)
    for piece, ends_a_line in _pieces(chunks, limits.largest):
        yield from framer.take(piece, ends_a_line)
    yield from framer.finish()


def _pieces(chunks: Iterable[bytes], longest: int) -> Iterator[tuple[bytes, bool]]:
    """Each line as soon as it is whole. A very long one comes in several pieces."""
    line, is_after_cr = bytearray(), False
    for chunk in chain(filter(None, chunks), [b"\r"]):
        text = chunk.removeprefix(b"\n") if is_after_cr else chunk
        *whole, rest = _LINE_END.split(text) if b"\r" in text else text.split(b"\n")
        is_after_cr = chunk.endswith(b"\r")
        for end in whole:
            yield bytes(line + end) if line else end, True
            line.clear()
        line += rest
        if len(line) > longest:
            yield bytes(line), False
            line.clear()


class _Framer:
    _began: int
    """The line on which the open value began, or 0 between values."""
    _text: bytearray
    _open: bytearray
    """Its brackets that are not yet closed."""
    _last: bytes
    _is_in_a_string: bool
    _is_escaped: bool
    _is_refused: bool
    """It is past a limit and has been reported, and is followed only to find its end."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._line = self._margin = self._begun_on_the_line = 0
        self._is_within_a_line = self._is_skipping = False
        self._items: int | None = None
        """Counts them while a batch is open."""
        self._batch_began = 0
        self._clear()

    def take(self, piece: bytes, ends_a_line: bool) -> Iterator[Frame]:
        if not self._is_within_a_line:
            yield from self._begin_a_line(piece, ends_a_line)
        self._is_within_a_line = not ends_a_line
        if not self._is_skipping:
            yield from self._scan(piece)
        if ends_a_line and self._began:
            # No JSON string goes on to the next line.
            if self._is_in_a_string or not self._open:
                yield from self._cut_out()
            else:
                self._keep(b"\n")
        if self._problem and not self._is_refused:
            self._is_refused = True
            yield self._frame()

    def finish(self) -> Iterator[Frame]:
        if self._began:
            yield from self._cut_out()
        elif self._items is not None:
            self._items = None
            problem = "not JSON: this batch has no closing ], so the file may be cut short"
            yield Frame(self._batch_began, 0, b"[", problem)

    def _begin_a_line(self, piece: bytes, is_whole: bool) -> Iterator[Frame]:
        self._line, self._begun_on_the_line, self._is_skipping = self._line + 1, 0, False
        text = piece[_after_the_gap(piece, 0) :]
        margin = len(piece) - len(piece.lstrip())
        if self._began and self._is_cut_before(piece, text, is_indented=margin > self._margin):
            yield from self._cut_out()
        if self._began or not text:
            return
        self._margin = margin
        if text.startswith(b"[") and not margin and (self._items or text.rstrip() != b"["):
            # No item is a list, so a batch that is still open was cut short.
            yield from self.finish()
        if self._items is None and _stands_alone(text, is_whole):
            self._is_skipping = True
            is_too_large = len(text) > self._limits.largest or not is_whole
            yield Frame(self._line, 0, text, self._limits.too_large if is_too_large else "")

    def _is_cut_before(self, piece: bytes, text: bytes, *, is_indented: bool) -> bool:
        """Whether the open value must have been cut short, as this line is no part of it."""
        if piece.lstrip()[:1] in b"]},:":
            return False
        expects_a_value = self._last == b":" or (self._open[-1:] == b"[" and self._last in b"[,")
        if text.startswith((b"{", b"[")):
            # On a live stream an alarm must not wait for the line after it to settle the matter.
            is_an_event = b'"source"' in text and b'"type"' in text
            return not expects_a_value or (is_an_event and not is_indented)
        if is_indented:
            return False
        if text.startswith(b'"'):
            return self._last not in b"{[,:"
        return not (expects_a_value and _LITERAL.match(text))

    def _scan(self, piece: bytes) -> Iterator[Frame]:
        at = 0
        while at < len(piece):
            if not self._began:
                if (at := _after_the_gap(piece, at)) == len(piece):
                    return
                if self._is_a_batchs_bracket(piece[at : at + 1]):
                    at += 1
                    continue
                self._begin_a_value()
            end = self._end_of_value(piece, at)
            if end is not None and self._items is None and _is_junk_from(piece, end):
                # A stray bracket may have closed it early, so it is not to be taken as it is.
                end, self._is_skipping = len(piece), True
            self._keep(piece[at:end])
            if self._is_past_following():
                self._is_skipping = True
                yield from self._cut_out()
                self._items = None
                return
            if end is None:
                return
            yield from self._cut_out()
            at = end

    def _is_a_batchs_bracket(self, mark: bytes) -> bool:
        if mark != (b"[" if self._items is None else b"]"):
            return False
        self._items, self._batch_began = 0 if self._items is None else None, self._line
        return True

    def _begin_a_value(self) -> None:
        self._began = self._line
        self._begun_on_the_line += 1
        if self._items is not None:
            self._items = self._item = self._items + 1
        elif self._begun_on_the_line > 1:
            self._item = self._begun_on_the_line

    def _end_of_value(self, piece: bytes, start: int) -> int | None:
        """None if it goes on beyond this piece."""
        at = start + self._is_escaped
        self._is_escaped, deepest = False, self._deepest_followed()
        while len(self._open) <= deepest:
            if self._is_in_a_string:
                at = _after(_REST_OF_STRING, piece, at)
                if piece[at : at + 1] != b'"':
                    self._is_escaped = at < len(piece)
                    return None
                at, self._is_in_a_string = at + 1, False
            if self._open:
                at = _after(_UP_TO_A_BRACKET, piece, at)
            if not (found := _STRUCTURE.search(piece, at)):
                return None
            at, mark = found.end(), found[0]
            if mark == b'"':
                self._is_in_a_string = True
            elif mark in b"{[":
                self._open += mark
                if len(self._open) > DEEPEST_FOLLOWED:
                    self._problem = self._limits.too_deep
            elif not self._open:
                return found.start() if self._size or found.start() > start else at
            else:
                del self._open[-1]
                if not self._open:
                    return at
        return None

    def _deepest_followed(self) -> int:
        """Beyond its first line, each bracket left behind would be reported as a value."""
        return DEEPEST_FOLLOWED if self._began == self._line else self._limits.largest

    def _keep(self, part: bytes) -> None:
        self._size += len(part)
        self._last = part.rstrip()[-1:] or self._last
        if self._size <= self._limits.largest:
            self._text += part
        else:
            self._problem = self._problem or self._limits.too_large

    def _is_past_following(self) -> bool:
        """The rest of its line is then passed over, which takes no time."""
        is_endless = self._size > MOST_LIMITS_FOLLOWED * self._limits.largest
        # In a batch, that would lose the items after it.
        fills_a_line = self._began == self._line and self._items is None
        return len(self._open) > self._deepest_followed() or (is_endless and fills_a_line)

    def _frame(self) -> Frame:
        return Frame(self._began, self._item, bytes(self._text).rstrip(), self._problem)

    def _cut_out(self) -> Iterator[Frame]:
        frame, is_refused = self._frame(), self._is_refused
        is_cut_short = bool(self._open) and not self._problem
        self._clear()
        head, line_end, tail = frame.raw.rpartition(b"\n{") if is_cut_short else (b"", b"", b"")
        if line_end and _is_json(whole := b"{" + tail):
            # It was cut where a value was due, and the next one has passed for that value.
            yield frame._replace(raw=head)
            yield Frame(frame.line + head.count(b"\n") + 1, 0, whole)
        elif not is_refused:
            yield frame

    def _clear(self) -> None:
        self._began = self._item = self._size = 0
        self._text, self._open = bytearray(), bytearray()
        self._last, self._problem = b"", ""
        self._is_in_a_string = self._is_escaped = self._is_refused = False


def _stands_alone(text: bytes, is_whole: bool) -> bool:
    """Whether it is one object, or starts like nothing that could go on."""
    return is_whole and _is_json(text) if text.startswith(b"{") else not text.startswith(b"[")


def _is_json(text: bytes) -> bool:
    try:
        _UNPARSED.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_junk_from(piece: bytes, at: int) -> bool:
    at = _after_the_gap(piece, at)
    return piece[at : at + 1] not in b"{["


def _after_the_gap(piece: bytes, at: int) -> int:
    return _after(_GAP, piece, at)


def _after(run: re.Pattern[bytes], piece: bytes, at: int) -> int:
    found = run.match(piece, at)
    return found.end() if found else at
