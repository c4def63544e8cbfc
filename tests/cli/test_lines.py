import codecs
import tracemalloc
from itertools import chain, repeat

import pytest

from bt_exec.cli.lines import as_utf_8, split_lines

MIB = 1024 * 1024
TEXT = "é开😀\r\n\r\n \t\nsecond\u2028still\nlast"


def read(chunks):
    return [(n, s.problem or s.text) for n, s in split_lines(as_utf_8(iter(chunks)))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("size", [1, 3, 1000])
def test_lines_are_the_same_however_they_are_encoded_and_cut(encoding, size):
    raw = f"\ufeff{TEXT}".encode(encoding)
    chunks = [raw[start : start + size] for start in range(0, len(raw), size)]
    assert read(chunks) == [(1, "é开😀"), (4, "second\u2028still"), (5, "last")]


def test_damage_in_utf_16_spoils_only_its_own_line():
    raw = codecs.BOM_UTF16_LE + "a\ud800\nb\n".encode("utf-16-le", "surrogatepass") + b"c"
    assert read([raw]) == [(1, "not UTF-8 at byte 2"), (2, "b"), (3, "not UTF-8 at byte 1")]


def test_the_limit_of_1_mib_does_not_count_the_line_ending():
    lines = read([b"x" * MIB + b"\r\n", b"x" * (MIB + 1) + b"\n"])
    assert lines == [(1, "x" * MIB), (2, "the signal is over 1 MiB")]


def test_a_huge_line_is_never_held_whole():
    tracemalloc.start()
    try:
        lines = read(chain(repeat(b"x" * 65536, 1000), [b"\nnext"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines == [(1, "the signal is over 1 MiB"), (2, "next")]
    assert peak < 5 * MIB


@pytest.mark.parametrize(
    ("raw", "cause"), [(b"[\n  {\n", "on a line of its own"), (b"{}\r{}\r", "CR alone")]
)
def test_a_file_of_the_wrong_form_is_named_as_such(raw, cause):
    assert cause in read([raw])[0][1]
