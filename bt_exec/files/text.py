"""Turns a stream of bytes into text as it arrives, in any encoding that JSON may have."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain

CHUNK = 64 * 1024

# No encoding can carry half a surrogate pair, so damage stays visible and spoils only its value.
codecs.register_error("bt_exec.damage", lambda error: ("\udfff", error.end))  # type: ignore[attr-defined]


def text_of(chunks: Iterable[bytes]) -> Iterator[str]:
    """Every line ends in a line feed. `TextIOWrapper.read` would wait for more than has come."""
    rest, head = iter(chunks), b""
    while len(head) < 4 and head[-1:] != b"\n" and (chunk := next(rest, None)) is not None:
        head += chunk
    of_bytes = codecs.getincrementaldecoder(json.detect_encoding(head))("bt_exec.damage")
    decoder = io.IncrementalNewlineDecoder(of_bytes, translate=True)
    yield from map(decoder.decode, chain([head], rest))
    yield decoder.decode(b"", final=True) + "\n"
