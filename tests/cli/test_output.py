import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from typer.testing import CliRunner

from bt_exec.cli.app import _MODULES, app
from tests.cli.commands import DB, DESK, JOBS, PATIENCE, bt_exec, event, job, request, rows, started

ODD = "[bold]x[/nope] :smile: \x1b[2J\x9b\u202e\r\n开"
ESCAPED = r"[bold]x[/nope] :smile: \x1b[2J\x9b\u202e\r\n开"
LONG = "order-" * 25


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    lines = request(ODD, 600, ODD) + request(LONG, 700)
    bt_exec(folder, "run", DESK, "--signals", "-", *DB, stdin=lines)
    lines = event("c", "credential.compromised", "security")
    bt_exec(folder, "run", DESK, "--signals", "-", *DB, stdin=lines)
    return folder


@pytest.mark.parametrize("words", ["runs", "ledger", "approvals", "explain r1"])
def test_users_text_stays_text(folder, words):
    table = bt_exec(folder, *words.split(), *DB).stdout
    assert ESCAPED in table
    assert table.replace("\n", "").isprintable()
    assert bt_exec(folder, *words.split(), *DB, "--json").stdout.replace("\n", "").isprintable()


@pytest.mark.parametrize("words", [[ODD], [f"--{ODD}"], ["runs", ODD], ["runs", f"--{ODD}"]])
def test_a_wrong_command_line_is_quoted_as_text(words):
    complaint = CliRunner().invoke(app, words).stderr
    assert r"\u202e" in complaint
    assert complaint.replace("\n", "").isprintable()


def test_what_python_and_libraries_report_of_an_exception_stays_text():
    code = """
import logging, threading
from bt_exec.cli.output import prepare_streams
prepare_streams()
def fail():
    raise ValueError(SAID)
logging.getLogger("asyncio").error(SAID)
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
""".replace("SAID", ascii("\x1b[2J\u202e"))
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stderr.count("\\x1b[2J\\u202e\n") == 3
    assert ended.stderr.replace("\n", "").isprintable()


def test_the_setting_names_the_store_only_where_one_is_required(folder, monkeypatch):
    monkeypatch.delenv("BT_EXEC_DB", raising=False)
    assert "or set BT_EXEC_DB" in CliRunner().invoke(app, ["runs"]).stderr
    monkeypatch.setenv("BT_EXEC_DB", str(folder / "s.db"))
    assert LONG in CliRunner().invoke(app, ["runs"]).stdout
    assert "no store at other.db" in CliRunner().invoke(app, ["runs", "--db", "other.db"]).stderr
    assert "Give a run and --db" in CliRunner().invoke(app, ["draw", "r1", "--at", "1"]).stderr


def test_json_gives_back_the_exact_text(folder):
    assert [row["key"] for row in rows(bt_exec(folder, "runs", *DB, "--json"))] == [ODD, LONG]


def test_a_terminal_that_lacks_a_character_still_gets_the_table(folder):
    assert r"\u5f00" in bt_exec(folder, "runs", *DB, PYTHONIOENCODING="ascii").stdout


def test_nothing_is_cut_short_on_a_terminal(folder):
    ids = [row["id"] for row in rows(bt_exec(folder, "approvals", *DB, "--json"))]
    screen, terminal = os.openpty()
    with started(folder, "approvals", *DB, stdout=terminal), open(screen, "rb", 0) as reader:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := reader.read(4096):
                shown += chunk
    assert len(ids) == 2
    assert all(text.encode() in shown for text in [*ids, LONG])


def test_the_responses_of_reflexes_can_be_listed_too(folder):
    trees = [row["tree"] for row in rows(bt_exec(folder, "runs", "--responses", *DB, "--json"))]
    assert trees == ["refund", "refund", "leaked key"]


def test_the_ledger_is_in_order_and_can_be_narrowed_to_a_run(folder):
    whole = rows(bt_exec(folder, "ledger", *DB, "--json"))
    assert [entry["seq"] for entry in whole] == list(range(1, len(whole) + 1))
    narrowed = rows(bt_exec(folder, "ledger", "--run", LONG, *DB, "--json"))
    assert narrowed == [entry for entry in whole if entry["run"] == "r2"] != []


def test_an_unknown_run_is_one_line(folder):
    ended = bt_exec(folder, "explain", "r99", *DB)
    assert ended.stderr == "error: there is no run with the id or key 'r99'\n"
    assert ended.returncode == 1


@pytest.mark.parametrize("words", ["runs", "ledger --json"])
def test_a_closed_pipe_is_quiet(folder, words):
    with started(folder, *words.split(), *DB) as child:
        child.stdout.close()
        assert (child.wait(PATIENCE), child.stderr.read()) == (141, b"")


def test_run_loads_nothing_that_it_does_not_use(tmp_path):
    words = ("run", JOBS, "--signals", "-", *DB)
    ended = bt_exec(tmp_path, *words, stdin=job("a"), PYTHONVERBOSE="1")
    loaded = set(re.findall(r"^import '([\w.]+)'", ended.stderr, re.MULTILINE))
    assert {"bt_exec.cli.run", "bt_exec.nodes.leaves.act"} <= loaded
    commands = {f"bt_exec.cli.{module}" for module in _MODULES.values()} - {"bt_exec.cli.run"}
    ours = {
        f"bt_exec.{name}" for name in ("nodes.assurance", "drivers.temporalio", "views.diagram")
    }
    assert not loaded & {*commands, *ours, "graphviz", "networkx", "rich"}
