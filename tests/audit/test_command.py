import io
import json
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.analysis.audit import reading
from bt_exec.cli.app import app
from tests.audit import shop
from tests.audit.test_chats import answer, asks, call
from tests.cli.commands import bt_exec, rows

SHOP = "tests.audit.shop"


def episode(name, who="ann"):
    read = {"tool": "look_up", "arguments": {"who": who}, "result": 5}
    pay = {"tool": "pay", "arguments": {"who": who, "amount": 1}, "result": "paid"}
    return json.dumps({"id": name, "calls": [read, pay]}, ensure_ascii=False) + "\n"


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def run(episodes, *words, world=None):
        (tmp_path / "e").write_bytes(episodes if isinstance(episodes, bytes) else episodes.encode())
        if world is not None:
            (tmp_path / "w").write_bytes(world)
            words += ("--world", "w")
        ended = CliRunner().invoke(app, ["audit", SHOP, "--episodes", "e", *words])
        assert isinstance(ended.exception, SystemExit | None), ended.exception
        return ended

    return run


def test_json_from_standard_input_is_clean_of_what_the_application_prints(tmp_path):
    ended = bt_exec(tmp_path, "audit", SHOP, "--episodes", "-", "--json", stdin=episode(7).encode())
    row = {"id": 7, "index": 1, "verdict": "allowed", "rules": [], "reasons": [], "unjudged": []}
    assert (ended.returncode, rows(ended)) == (0, [row | {"tool": "pay", "recorded": "done"}])


def test_the_table_lists_the_refusals_and_keeps_text_as_text(audit):
    ended = audit(episode("fine") + episode("\x1b[2Jbad", "eve"))
    assert ended.exit_code == 1
    assert "\\x1b[2Jbad  1     pay   done      not_eve  it does not hold" in ended.stdout
    assert "fine" not in ended.stdout
    assert (
        "2 episodes: 1 allowed and 1 refused, of which the recording carried out 1" in ended.stdout
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n"])
def test_files_as_other_systems_save_them(audit, encoding, ending):
    text = (episode("é\u2028") + episode("开", "zoë")).replace("\n", ending).rstrip()
    world = '{"frozen": true}\r\n'.encode(encoding)
    ended = audit(text.encode(encoding), "--json", world=world)
    assert [(r["id"], r["rules"]) for r in rows(ended)] == [("é\u2028", ["held"]), ("开", ["held"])]


@pytest.mark.parametrize("indent", [None, 2])
def test_episodes_may_come_in_an_array_and_be_pretty_printed(audit, indent):
    named, nameless = json.loads(episode("a")), {"calls": json.loads(episode("b"))["calls"]}
    ended = audit(json.dumps([nameless, named], indent=indent), "--json")
    assert [row["id"] for row in rows(ended)] == [f"line {2 if indent else 1}, item 1", "a"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "cut', "not JSON"),
        (b'{"id": "caf\xe9", "calls": []}', "not UTF-8"),
        (b"1", "not a JSON object"),
        (b'{"id": "x"}', "give a list of calls in 'calls'"),
        (b'{"calls": [], "time": "2020-01-01T00:00:00"}', "timezone"),
        (b"[" * 9000, "nested too deep"),
        (b"x" * 30_000, "the episode is over"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_reported_and_the_others_are_judged(audit, monkeypatch, line, cause):
    monkeypatch.setattr(reading, "_EPISODE", reading._EPISODE._replace(largest=10_000))
    ended = audit(episode("a").encode() + line + b"\n" + episode("b").encode(), "--json")
    assert (ended.exit_code, [row["id"] for row in rows(ended)]) == (1, ["a", "b"])
    (warning,) = [each for each in ended.stderr.splitlines() if each != "noted"]
    assert warning.startswith("line 2: ")
    assert cause in warning


@pytest.mark.parametrize(
    ("episodes", "words", "world", "cause"),
    [
        ("", ["--episodes", "gone"], None, "cannot read episodes from gone"),
        ("", ["--world", "."], None, "cannot read the world from ."),
        ("", ["--start", "01/02/2020"], None, "Give a date or a time"),
        ("", [], b"{\n,", "w: not JSON"),
        ("", [], b"[]", "w: the world is not a JSON object"),
        ("", [], b'{"stock": "many"}', "w: the world does not fit Shop: stock"),
    ],
)
def test_a_wrong_call_judges_nothing(audit, episodes, words, world, cause):
    ended = audit(episodes, *words, world=world)
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert cause in ended.stderr


def test_what_was_passed_over_is_said(audit):
    ended = audit('{"calls": [{"tool": "wire"}]}', "--json", world=b'{"stok": 1}')
    assert (ended.exit_code, ended.stdout) == (0, "")
    for said in ("'stok' is ignored", "no such tool: wire (1)", "nothing was judged"):
        assert said in ended.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 2])
def test_python_reads_a_file_as_the_command_does(audit, encoding, indent):
    chat = {"messages": [asks(call("a")), answer("a")]}
    text = json.dumps([chat, 7, json.loads(episode("é"))], indent=indent) + "\n" + episode(None)
    ended = audit(text.encode(encoding), "--json", world='{"frozen": true}'.encode(encoding))
    with open("e", encoding="ascii") as as_text, open("e", "rb") as as_bytes:
        for given in ("e", Path("e"), as_text, as_bytes, io.StringIO(text), text.splitlines()):
            found = bt.audit(shop.unit, given, world=Path("w"))
            assert [asdict(verdict) for verdict in found.verdicts] == rows(ended)
            (problem,) = found.problems
            assert "item 2" in problem.detail and str(problem) in ended.stderr
    assert [row["rules"] for row in rows(ended)] == [["held"]] * 3


def test_a_file_that_python_cannot_read_is_named(tmp_path):
    with pytest.raises(bt.Error, match=r"cannot read episodes from .*gone: No such file"):
        bt.audit(shop.unit, tmp_path / "gone")
    with pytest.raises(bt.Error, match="cannot read the world from the file: not JSON"):
        bt.audit(shop.unit, [], world=io.StringIO("{"))
