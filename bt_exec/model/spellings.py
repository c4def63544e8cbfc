"""Finds secrets in a message, however it spells them, and masks them.

A sender chooses both the secrets and much of the message, so the work on each is bounded.
"""

import json
import re
from base64 import b64encode
from collections.abc import Collection, Iterator
from itertools import takewhile
from operator import eq
from typing import AnyStr
from urllib.parse import quote, quote_plus

MASK = "**********"
LONGEST_SEARCHED = 2_500
MOST_SECRETS = 10_000
MOST_CUTS = 8
SHORTEST_WITHIN_A_WORD = 4
SHORTEST_AT_A_CUT = 3
SHORTEST_START = 16

_CUT = re.compile(r"…|\.{3,}")
Span = tuple[int, int]


def without(message: str, secrets: Collection[str | bytes]) -> str:
    if len(secrets) > MOST_SECRETS:
        return message and MASK
    if len(message) > LONGEST_SEARCHED:
        message = f"{message[:LONGEST_SEARCHED]}…"
    cuts = [match.span() for match in _CUT.finditer(message)]
    del cuts[MOST_CUTS:-1]
    spans: set[Span] = set()
    for spelling in {spelling for secret in secrets for spelling in _spellings(secret)}:
        spans.update(_wholes(message, spelling), _starts(message, spelling))
        for cut in cuts:
            spans.update(_at_a_cut(message, spelling, *cut))
    parts, done = list[str](), 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [message[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, message[done:]])


def _spellings(secret: str | bytes) -> set[str]:
    """The ways in which Python, JSON and HTTP write it."""
    if isinstance(secret, bytes):
        text = (raw := _ends(secret)).decode(errors="replace")
    else:
        raw = (text := _ends(secret)).encode(errors="backslashreplace")
    found = {text, " ".join(text.split()), text.strip(), text.lower(), text.upper()}
    if not raw.isalnum():
        found |= {*_escaped(text), repr(raw)[2:-1]}
        found |= {twice for once in found for twice in _escaped(once)}
        found |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    if len(raw) >= SHORTEST_WITHIN_A_WORD:
        found |= {raw.hex(), b64encode(raw).decode().rstrip("=")}
    return {spelling for spelling in found if spelling.strip()}


def _ends(secret: AnyStr) -> AnyStr:
    """No more of a long secret can be in the part of a message that is searched."""
    return secret[:LONGEST_SEARCHED] + secret[LONGEST_SEARCHED:][-LONGEST_SEARCHED:]


def _escaped(text: str) -> set[str]:
    # `repr` escapes a single quote only in text that has a double one too.
    quoted = repr(text), ascii(text), json.dumps(text), json.dumps(text, ensure_ascii=False)
    return {each[1:-1] for each in quoted} | {repr(f'{text}"')[1:-2]}


def _wholes(message: str, spelling: str) -> Iterator[Span]:
    end = 0
    while (start := message.find(spelling, end)) >= 0:
        end = start + len(spelling)
        is_in_a_word = message[start - 1 : start].isalnum() or message[end : end + 1].isalnum()
        if len(spelling) >= SHORTEST_WITHIN_A_WORD or not is_in_a_word:
            yield start, end


def _starts(message: str, spelling: str) -> Iterator[Span]:
    """A long start counts anywhere, since `int` cuts its input short with no sign of it."""
    head, end = spelling[:SHORTEST_START], 0
    while head != spelling and (start := message.find(head, end)) >= 0:
        end = start + sum(takewhile(bool, map(eq, spelling, message[start:])))
        yield start, end


def _at_a_cut(message: str, spelling: str, before: int, after: int) -> Iterator[Span]:
    """Its start just before the dots, and its end just after them."""
    if len(spelling) <= SHORTEST_AT_A_CUT:
        return
    head, tail = spelling[:SHORTEST_AT_A_CUT], spelling[-SHORTEST_AT_A_CUT:]
    start = max(before - SHORTEST_START, 0) - 1
    while (start := message.find(head, start + 1, before)) >= 0:
        if spelling.startswith(message[start:before]):
            yield start, before
    end = after + len(spelling)
    while (last := message.rfind(tail, after, end)) >= 0:
        if spelling.endswith(message[after : (end := last + len(tail))]):
            yield after, end
            return
        end -= 1
