"""Turns a stream into UTF-8, from any encoding that its start declares."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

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
