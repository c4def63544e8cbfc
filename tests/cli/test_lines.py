import codecs
import json
import random
import tracemalloc
from contextlib import suppress
from itertools import chain, repeat

import pytest

from bt_exec.cli import framing
from bt_exec.cli.lines import as_utf_8

MIB = 1024 * 1024
TEXT = "é开😀\r\n\r\n \t\nsecond\u2028still\nlast"


def read(chunks):
    return [(n, s.problem or s.text) for n, s, _ in framing.signals_in(as_utf_8(iter(chunks)))]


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


def any_value(chance, depth=0):
    kind = chance.randrange(5 if depth < 3 else 3)
    if kind < 2:
        return "".join(chance.choices('{}[],:"\\ \n\ré开', k=chance.randrange(6)))
    if kind == 2:
        return chance.choice([None, True, -1.5, 7])
    items = [any_value(chance, depth + 1) for _ in range(chance.randrange(3))]
    return items if kind == 3 else {f"k{n}": item for n, item in enumerate(items)}


def any_events(chance, count):
    return [{"id": n, "source": "s", "type": "t", "data": any_value(chance)} for n in range(count)]


def taken(raw, size=65536):
    found = []
    for _, text in read(raw[start : start + size] for start in range(0, len(raw), size)):
        with suppress(ValueError):
            found.append(json.loads(text))
    return found


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_lines_pretty_events_and_batches_gives_the_same_signals(seed, monkeypatch):
    chance = random.Random(seed)
    for _ in range(50):
        events, parts, at = any_events(chance, 8), [], 0
        while at < len(events):
            count = chance.choice([None, None, 0, 1, 3])
            part = events[at] if count is None else events[at : at + count]
            at += 1 if count is None else count
            indent = chance.choice([None, 0, 2, "\t"])
            parts.append(json.dumps(part, indent=indent, ensure_ascii=chance.random() < 0.5))
        text = "\n".join(parts).replace("\n", chance.choice(["\n", "\r\n", "\r", "\n\n"]))
        raw = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert len(read([raw])) == len(events), text
        assert taken(raw, chance.choice([1, 7, 65536])) == events, text
        with monkeypatch.context() as patch:
            patch.setattr(framing, "LONGEST_PIECE", 1)
            assert taken(json.dumps(events).encode(), chance.choice([1, 2, 5])) == events


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("seed", range(10))
def test_a_signal_that_is_cut_anywhere_is_reported_and_costs_no_other(seed, indent):
    first, cut, last = any_events(random.Random(seed), 3)
    whole = json.dumps(cut, indent=indent)
    for length in range(1, len(whole)):
        raw = "\n".join([json.dumps(first), whole[:length], json.dumps(last)]).encode()
        assert (taken(raw), read([raw])[1][0]) == ([first, last], 2), raw


def test_a_batch_may_be_larger_than_a_signal_and_its_items_are_numbered():
    items = [{"data": "x" * size} for size in (MIB // 2, 2 * MIB, MIB // 2)]
    raw = json.dumps([*items, 7]).encode()
    lines = [*framing.signals_in(raw[n : n + 65536] for n in range(0, len(raw), 65536))]
    assert [(line.place, line.signal.problem or len(line.signal.text)) for line in lines] == [
        ("line 1, item 1", MIB // 2 + 12),
        ("line 1, item 2", "the signal is over 1 MiB"),
        ("line 1, item 3", MIB // 2 + 12),
        ("line 1, item 4", 1),
    ]


def test_a_batch_that_is_cut_between_items_is_reported():
    assert "no closing ]" in read([b"[\n{},\n{},\n"])[-1][1]


def test_endless_nesting_is_refused_once():
    lines = read(chain(repeat(b"[" * 65536, 500), [b"\nnext"]))
    assert lines == [(1, "the signal is nested more than 64 deep"), (2, "next")]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("cut", ['[{"id": "a"}, {"id": "b', '[{"id": "a"},', '{\n  "id": "a",'])
def test_a_batch_is_taken_whole_after_one_that_was_cut_short(cut, indent):
    batch = json.dumps([{"id": "c"}, {"id": "d"}], indent=indent)
    *_, c, d = framing.signals_in([f"{cut}\n{batch}\n".encode()])
    assert [(json.loads(line.signal.text)["id"], line.item) for line in (c, d)] == [
        ("c", 1),
        ("d", 2),
    ]
