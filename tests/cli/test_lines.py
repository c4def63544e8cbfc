import codecs
import json
import random
import re
import textwrap
import tracemalloc
from contextlib import suppress
from itertools import chain, islice, repeat

import pytest

from bt_exec.cli.lines import LIMITS, signals_in
from bt_exec.files.framing import frames_in

MIB = 1024 * 1024
TEXT = "é开😀\r\n\r\n \t\nsecond\u2028still\nlast"


def read(chunks):
    return [
        (int(re.search(r"\d+", place)[0]), signal.problem or signal.text)
        for place, signal in signals_in(chunks)
    ]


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


@pytest.mark.parametrize("start", [b"", b'{"data": "', b'{"data": ['])
def test_a_huge_line_is_never_held_whole(start):
    tracemalloc.start()
    try:
        lines = read(chain([start], repeat(b"1," * 32768, 1000), [b"\nnext"]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines == [(1, "the signal is over 1 MiB"), (2, "next")]
    assert peak < 6 * MIB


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
def test_any_mix_of_lines_pretty_events_and_batches_gives_the_same_signals(seed):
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
        assert taken(json.dumps(events).encode(), chance.choice([1, 2, 5])) == events


@pytest.mark.parametrize("seed", range(10))
def test_json_may_be_broken_into_lines_between_any_two_tokens(seed):
    chance = random.Random(seed)
    for _ in range(50):
        events = any_events(chance, 3)
        text = "\n".join(map(json.dumps, events))
        tokens = re.findall(r'"(?:[^"\\]|\\.)*"|[\w.-]+|\S', text)
        text = "".join(token + chance.choice(["", "", " ", "\n", "\n  "]) for token in tokens)
        assert [json.loads(each) for _, each in read([text.encode()])] == events, text


EVENTS = [{"id": n, "source": "s", "type": "t", "data": {"é": [{"a": 1}]}} for n in range(3)]
LINES = [json.dumps(each, ensure_ascii=False) for each in EVENTS]
SAVED_BY = {
    "jq -j": "".join(LINES).encode(),
    "jq --seq": "".join(f"\x1e{line}\n" for line in LINES).encode(),
    "echo $(cat)": " ".join(LINES).encode(),
    "pasting from an array": ",\n".join(LINES).encode(),
    "cat of Notepad's files": b"".join(line.encode("utf-8-sig") for line in LINES),
    "cat of PowerShell's files": b"".join(f"{line}\r\n".encode("utf-16") for line in LINES),
    "pasting from a web page": "\n\u00a0\n".join(LINES).encode(),
    "copy a+b": "\r\n".join([*LINES, "\x1a"]).encode(),
    "two programs that each add a BOM": ("\ufeff" + "\n".join(LINES)).encode("utf-8-sig"),
    "iconv to UTF-16LE": "\n".join(LINES).encode("utf-16-le"),
    "iconv to UTF-16BE": json.dumps(EVENTS).encode("utf-16-be"),
}


@pytest.mark.parametrize("program", SAVED_BY)
@pytest.mark.parametrize("size", [1, 65536])
def test_signals_are_the_same_whichever_program_saved_them(program, size):
    raw = SAVED_BY[program]
    found = read(raw[start : start + size] for start in range(0, len(raw), size))
    assert [json.loads(text) for _, text in found] == EVENTS


def test_signals_that_share_a_line_are_told_apart_and_may_be_many():
    frames = [*frames_in([b'{"a": 1}'] * 3, LIMITS._replace(largest=10))]
    assert [(frame.place, frame.raw, frame.problem) for frame in frames] == [
        (place, b'{"a": 1}', "") for place in ("line 1", "line 1, item 2", "line 1, item 3")
    ]


@pytest.mark.parametrize("line", ['{"id": 1}, "time": 2}', '{"id": 1}}', '{"id": 1} # note'])
def test_no_part_is_taken_of_a_line_that_has_a_stray_ending(line):
    assert read([f"{line}\n{{}}".encode()]) == [(1, line), (2, "{}")]


@pytest.mark.parametrize("junk", ["not json", "42", '"text"', "null", "# note"])
def test_a_bad_line_after_a_cut_one_is_reported_too(junk):
    assert read([f'{{"id": "a"\n{junk}\n'.encode()]) == [(1, '{"id": "a"'), (2, junk)]


@pytest.mark.parametrize("size", [1, 65536])
@pytest.mark.parametrize("is_a_batch", [False, True])
def test_a_slip_in_a_pretty_signal_is_reported_once_and_no_part_of_it_is_taken(is_a_batch, size):
    events = [{"id": "bad", "source": "s", "data": [EVENTS[2]]}, EVENTS[1]]
    text = "\n".join(json.dumps(part, indent=2) for part in ([events] if is_a_batch else events))
    raw = text.replace('"s",', "'s' // the shop", 1).encode()
    (_, problem), (_, good) = read(raw[n : n + size] for n in range(0, len(raw), size))
    assert problem.startswith(f"not JSON: Expecting value on line {3 + is_a_batch}.")
    assert json.loads(good) == EVENTS[1]


def test_a_slip_in_a_batch_of_one_line_says_that_its_later_items_are_lost():
    lines = [*signals_in([b'[{"a": 1}, {"a": oops}, {"a": 3}]\n{}'])]
    assert [line.place for line in lines] == ["line 1, item 1", "line 1, item 2", "line 2"]
    assert lines[1].signal.problem.endswith("is passed over")


@pytest.mark.parametrize("cut", ['{"data":', '{"data": [', '{"id": "a', "{"])
def test_a_signal_after_a_cut_line_does_not_wait_for_more_input(cut):
    chunks = iter([f"{cut}\n{LINES[0]}\n".encode(), b"later"])
    _, line = islice(signals_in(chunks), 2)
    assert (line.signal.text, [*chunks]) == (LINES[0], [b"later"])


@pytest.mark.parametrize(("margin", "next_indent"), [("", None), ("", 2), ("  ", None)])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_signal_that_is_cut_anywhere_is_reported_and_costs_no_other(indent, margin, next_indent):
    for seed in range(10):
        first, cut, last = any_events(random.Random(seed), 3)
        whole, after = json.dumps(cut, indent=indent), json.dumps(last, indent=next_indent)
        for length in range(1, len(whole)):
            text = "\n".join([json.dumps(first), whole[:length], after])
            raw = textwrap.indent(text, margin).encode()
            numbers = [1, 2, 3 + whole[:length].count("\n")]
            assert (taken(raw), [n for n, _ in read([raw])]) == ([first, last], numbers), raw


def test_a_batch_may_be_larger_than_a_signal_and_its_items_are_numbered():
    items = [{"data": "x" * size} for size in (MIB // 2, 2 * MIB, MIB // 2)]
    raw = json.dumps([*items, 7]).encode()
    lines = [*signals_in(raw[n : n + 65536] for n in range(0, len(raw), 65536))]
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
    assert (lines[0][1].startswith(LIMITS.too_deep), lines[1:]) == (True, [(2, "next")])


@pytest.mark.parametrize(("opens", "closes"), [("[", "]"), ('{"a":', "}")])
def test_nesting_over_many_lines_costs_no_other_signal(opens, closes):
    text = "\n".join([*[opens] * 2000, "1", *[closes] * 2000, LINES[0]])
    assert read([text.encode()])[-1] == (4002, LINES[0])


@pytest.mark.parametrize(("start", "more"), [(b'[{"data": [', b'"x",'), (b'{"data": [\n', b"1,\n")])
def test_a_huge_item_or_pretty_signal_is_refused_before_its_end_is_read(start, more):
    chunks = chain([start], repeat(b" " * 65000 + more, 100))
    assert next(signals_in(chunks)).signal.problem.startswith("the signal is over 1 MiB")
    assert len([*chunks]) > 60


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("cut", ['[{"id": "a"}, {"id": "b', '[{"id": "a"},', '{\n  "id": "a",'])
def test_a_batch_is_taken_whole_after_one_that_was_cut_short(cut, indent):
    batch = json.dumps([{"id": "c"}, {"id": "d"}], indent=indent)
    *_, c, d = signals_in([f"{cut}\n{batch}\n".encode()])
    assert [(json.loads(line.signal.text)["id"], line.place[-6:]) for line in (c, d)] == [
        ("c", "item 1"),
        ("d", "item 2"),
    ]
