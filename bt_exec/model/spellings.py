"""Finds secrets in a message, however it spells them, and masks them."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq
from urllib.parse import quote, quote_plus

MASK = "**********"
SHORTEST_WITHIN_A_WORD = 4
SHORTEST_AT_A_CUT = 3
SHORTEST_START = 16
_CUT = re.compile(r"…|\.\.\.")


def spellings_of(secret: object) -> set[str]:
    """The ways in which Python, JSON and HTTP write a string, bytes or a number."""
    if isinstance(secret, bytes | bytearray):
        raw, text = bytes(secret), secret.decode(errors="replace")
    else:
        text = str(secret)
        raw = text.encode(errors="backslashreplace")
    found = {
        text,
        text.strip(),
        " ".join(text.split()),
        text.lower(),
        text.upper(),
        *_escaped(text),
        repr(raw)[2:-1],
    }
    found |= {twice for once in found for twice in _escaped(once)}
    found |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    if len(raw) >= SHORTEST_WITHIN_A_WORD:
        found |= {raw.hex(), b64encode(raw).decode().rstrip("=")}
    return {spelling for spelling in found if spelling.strip()}


def without(message: str, spellings: Iterable[str]) -> str:
    cuts = [match.span() for match in _CUT.finditer(message)]
    places = sorted(place for each in spellings for place in _places(message, each, cuts))
    parts, done = list[str](), 0
    for start, end in places:
        if start > done or not parts:
            parts += [message[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, message[done:]])


def _escaped(text: str) -> set[str]:
    # `repr` escapes a single quote only in text that has a double one too.
    quoted = repr(text), ascii(text), json.dumps(text), json.dumps(text, ensure_ascii=False)
    return {each[1:-1] for each in quoted} | {repr(f'{text}"')[1:-2]}


def _places(message: str, spelling: str, cuts: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """A long start counts, since `int` cuts its input short with no sign of it."""
    for start in _starts(message, spelling[:SHORTEST_START]):
        end = start + sum(takewhile(bool, map(eq, spelling, message[start:])))
        is_in_a_word = message[start - 1 : start].isalnum() or message[end : end + 1].isalnum()
        if len(spelling) >= SHORTEST_WITHIN_A_WORD or not is_in_a_word:
            yield start, end
    for before, after in cuts:
        for size in range(SHORTEST_AT_A_CUT, min(len(spelling), SHORTEST_START)):
            if message.endswith(spelling[:size], 0, before):
                yield before - size, before
        for last in _starts(message[after : after + len(spelling)], spelling[-SHORTEST_AT_A_CUT:]):
            if spelling.endswith(message[after : (end := after + last + SHORTEST_AT_A_CUT)]):
                yield after, end


def _starts(text: str, part: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
