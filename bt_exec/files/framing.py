"""Splits a stream into its JSON values, in bounded memory. Python's decoder finds where each ends.

A value may have a line to itself, share one, be spread over many, or be an item of a batch. Damage
costs the rest of its line. In a value of many lines, it costs all up to the next line that opens
an object or an array and is indented no further.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bt_exec.files.text import text_of

MOST_LIMITS_FOLLOWED = 4
"""An item that is too large is still decoded up to here, to find the items after it."""
MOST_TRIED_EAGERLY = 5 * 1024 * 1024
"""A longer value is tried again only once it has doubled, or its cost would be quadratic."""

# Joined files bring their marks, `copy` adds Ctrl-Z, `jq --seq` writes record separators, and text
# from a web page has no-break spaces.
_BLANK = r" \t\v\f,\x1a\x1e\xa0\ufeff"
_GAP = re.compile(rf"[\n{_BLANK}]*")
_REST_OF_THE_LINE = re.compile(r".*")
# With anything else after it, a stray bracket may have closed the value early.
_AFTER_A_VALUE = re.compile(rf"[{_BLANK}]*[\n{{\[]")
_AFTER_AN_ITEM = re.compile(r"[ \t]*[\n,{\]]")
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)

_UNCLOSED = "not JSON: this batch has no closing ], so the file may be cut short"
_PASSED_OVER = "All up to the next line that starts a value is passed over"


class Frame(NamedTuple):
    """A value in UTF-8, the line on which it begins and, in a batch or a shared line, which it is.

    A bad line has no `problem` here: its reader will say what is wrong with it.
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


class _Extent(NamedTuple):
    """Where a value ends or, with a `problem`, how far the decoder came."""

    end: int
    problem: str = ""


def frames_in(chunks: Iterable[bytes], limits: Limits) -> Iterator[Frame]:
    return _Framer(text_of(chunks), limits).frames()


class _Framer:
    def __init__(self, pieces: Iterator[str], limits: Limits) -> None:
        self._pieces, self._limits = pieces, limits
        self._text, self._at = "", 0
        self._line, self._column = 1, 0
        self._margin = 0
        """The indentation of the line on which the present value begins."""
        self._batch = 0
        """The line on which the open batch began, if one is open."""

    def frames(self) -> Iterator[Frame]:
        line = count = 0
        while mark := self._skip(_GAP):
            if self._line != line:
                line, self._margin = self._line, self._column
                count = count if self._batch else 0
            if mark == "]" and self._batch:
                self._batch = count = 0
                self._move_to(self._at + 1)
            elif mark == "[" and not (self._batch and self._column):
                yield from self._unclosed()
                self._batch, count = line, 0
                self._move_to(self._at + 1)
            else:
                count += 1
                yield from self._value(count if self._batch or count > 1 else 0)
        yield from self._unclosed()

    def _unclosed(self) -> list[Frame]:
        return [Frame(self._batch, 0, b"[", _UNCLOSED)] if self._batch else []

    def _value(self, item: int) -> Iterator[Frame]:
        end, problem = self._measure(self._limits.largest)
        if problem == self._limits.too_large and self._batch:
            yield self._frame(item, end, problem)
            end, problem = self._measure(MOST_LIMITS_FOLLOWED * self._limits.largest)
            if not problem:
                self._move_to(end)
                return
        if problem:
            yield from self._damaged(item, end, problem)
        else:
            yield self._frame(item, end)
            self._move_to(end)

    def _measure(self, most: int) -> _Extent:
        while True:
            text, start = self._text, self._at
            try:
                end = _DECODER.raw_decode(text, start)[1]
                is_whole = (_AFTER_AN_ITEM if self._batch else _AFTER_A_VALUE).match(text, end)
                cause = "" if is_whole else "Extra data"
            except json.JSONDecodeError as error:
                end, cause = error.pos, error.msg.removesuffix(" at")
            except RecursionError:
                return _Extent(start, self._limits.too_deep)
            # A signal on a live stream must not wait because the line before it was cut short.
            if signal := self._later_line(r'\{(?=.*"source")(?=.*"type")', end):
                end, cause = signal, "it is cut short"
            if not cause:
                return _Extent(end)
            # No token spans lines, so an error is sure once its line is whole.
            if text.find("\n", end) < 0:
                if len(text) - start > most:
                    return _Extent(len(text), self._limits.too_large)
                if self._read_on():
                    continue
            line = self._line + text.count("\n", start, min(end, len(text) - 1))
            return _Extent(end, f"not JSON: {cause} on line {line}")

    def _damaged(self, item: int, fault: int, problem: str) -> Iterator[Frame]:
        text = self._text
        decoded = text[self._at : fault].rstrip()
        if "\n" not in decoded and self._later_line(r"\S", fault + 1):
            # The next line is no part of it, so it is a bad line like any other.
            fault = self._at + len(decoded)
        has_many_lines = text.find("\n", self._at, fault) >= 0
        end = text.find("\n", fault) % (len(text) + 1)
        end = self._later_line(r"[{\[]", end) or end
        if self._batch or "\n" in text[self._at : end].rstrip():
            problem = f"{problem.removesuffix('.')}. {_PASSED_OVER}"
        elif problem not in (self._limits.too_large, self._limits.too_deep):
            problem = ""
        yield self._frame(item, end, problem)
        if self._batch == self._line and not has_many_lines:
            self._batch = 0
        self._move_to(end)
        self._skip(_REST_OF_THE_LINE)
        starts = "{[]" if self._batch else "{["
        while (has_many_lines or self._batch) and (mark := self._skip(_GAP)):
            if mark in starts and self._column <= self._margin:
                return
            self._skip(_REST_OF_THE_LINE)

    def _later_line(self, start: str, end: int) -> int | None:
        """The line feed before a line that starts so, and is indented no further than the value."""
        if self._text.find("\n", self._at, end) < 0:
            return None
        pattern = re.compile(rf"\n[ \t]{{0,{self._margin}}}{start}")
        found = pattern.search(self._text, self._at, end)
        return found.start() if found else None

    def _frame(self, item: int, end: int, problem: str = "") -> Frame:
        text = self._text[self._at : end].rstrip()
        try:
            raw = text.encode()
        except UnicodeEncodeError as error:
            raw = text.encode(errors="replace")
            problem = problem or f"not UTF-8 at byte {len(text[: error.start].encode()) + 1}"
        if len(raw) > self._limits.largest:
            problem = problem or self._limits.too_large
        return Frame(self._line, item, raw, problem)

    def _skip(self, run: re.Pattern[str]) -> str:
        """Returns the character after the run, which is empty at the end of the stream."""
        while found := run.match(self._text, self._at):
            self._move_to(found.end())
            if self._at < len(self._text) or not self._read_on():
                break
        return self._text[self._at : self._at + 1]

    def _move_to(self, end: int) -> None:
        if (last := self._text.rfind("\n", self._at, end)) < 0:
            self._column += end - self._at
        else:
            self._line += self._text.count("\n", self._at, end)
            self._column = end - last - 1
        self._at = end

    def _read_on(self) -> bool:
        parts = [self._text[self._at :]]
        wanted = len(parts[0]) if len(parts[0]) > MOST_TRIED_EAGERLY else 1
        while wanted > 0 and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            wanted -= len(piece)
        if has_more := len(parts) > 1:
            self._text, self._at = "".join(parts), 0
        return has_more
