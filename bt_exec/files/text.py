"""Turns a stream of bytes into text as it arrives, in any encoding that JSON may have."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain

CHUNK = 64 * 1024


def _mark_damage(error: UnicodeError) -> tuple[str, int]:
    """No encoding can carry half a surrogate pair, so it stays visible and spoils one value."""
    assert isinstance(error, UnicodeDecodeError)
    return "\udfff", error.end


codecs.register_error("bt_exec.damage", _mark_damage)


def text_of(chunks: Iterable[bytes]) -> Iterator[str]:
    """Every line ends in a line feed. `TextIOWrapper.read` would wait for more than has come."""
    rest, head = iter(chunks), b""
    while len(head) < 4 and head[-1:] != b"\n" and (chunk := next(rest, None)) is not None:
        head += chunk
    of_bytes = codecs.getincrementaldecoder(json.detect_encoding(head))("bt_exec.damage")
    decoder = io.IncrementalNewlineDecoder(of_bytes, translate=True)
    yield from map(decoder.decode, chain([head], rest))
    yield decoder.decode(b"", final=True) + "\n"
