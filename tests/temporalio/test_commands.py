"""The commands with --temporal, and `send` on either store."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import Request, urlopen

import pytest

import bt_exec as bt
from bt_exec.drivers.inputs import received
from bt_exec.drivers.temporalio.handle import Handle
from tests import forking
from tests.cli.commands import COMMAND, DESK, JOBS, environment, event, job, request
from tests.executive.parts import statuses
from tests.temporalio.rig import PATIENCE, Calls, command, running, until
from tests.temporalio.tenants import Payout, build
from tests.temporalio.tenants import unit as tenants
from trees.refund_desk import unit as desk


@pytest.fixture(autouse=True)
def patient_commands(monkeypatch):
    """On a slow machine a command would stop waiting for its verdict, and say something else."""
    monkeypatch.setattr("bt_exec.cli.send.REPLY_SECONDS", PATIENCE)
    monkeypatch.setattr("bt_exec.cli.verdicts.PATIENCE_SECONDS", PATIENCE)


@contextmanager
def process(folder, *words, **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with forking.Popen(
        [*COMMAND, *words], cwd=folder, env=environment(**settings), **pipes
    ) as child:
        try:
            yield child
            child.send_signal(signal.SIGTERM)
            _, errors = child.communicate(timeout=PATIENCE)
            assert (child.returncode, "Traceback" in errors) == (0, False), errors
        finally:
            child.kill()


def test_the_refund_desk_is_operated_in_a_namespace_with_a_codec(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "alone")
    monkeypatch.setenv("BT_EXEC_TEMPORAL_CODEC", "tests.temporalio.plugins:codec")
    there, day = ("--temporal", server.address), tmp_path / "day.jsonl"
    day.write_bytes(request("A") + request("bad", -1) + request("B", 900) + request("C", 900))
    assert "has no unit" in command("runs", *there).stderr

    sent = command("send", DESK, day, *there)
    assert (sent.exit_code, sent.stderr[:15]) == (1, "line 2: amount:")
    assert "1 invalid, 3 waiting" in sent.stdout
    with process(tmp_path, "worker", DESK, *there, "--sink", "tests.temporalio.plugins:sink"):
        until(lambda: command("approvals", *there, "--json").stdout.count("\n") == 2)
        assert "3 duplicate, 1 invalid" in command("send", DESK, day, *there).stdout
        assert command("cancel", "C", "--as", "sam", *there).exit_code == 0
        hint = command("approvals", *there).stdout.splitlines()[-1]
        words = hint.removeprefix("Next: bt-exec ").partition("#")[0].replace("NAME", "fiona")
        assert command(*words.split()).exit_code == 0
        expected = ["succeeded", "succeeded", "cancelled"]
        until(lambda: [r["status"] for r in command("runs", *there, "--json").rows()] == expected)
        ledger = [str(entry["seq"]) for entry in command("ledger", *there, "--json").rows()]
        sunk = tmp_path / "sunk.txt"
        until(lambda: sunk.exists() and [*dict.fromkeys(sunk.read_text().split())] == ledger)

    assert "fiona" in command("explain", "B", *there).stdout
    assert "pay" in command("draw", "B", *there).stdout
    assert command(*words.split()).exit_code == 1
    monkeypatch.delenv("BT_EXEC_TEMPORAL_CODEC")
    assert "BT_EXEC_TEMPORAL_CODEC" in command("runs", *there).stderr


def test_a_command_on_a_unit_with_partitions_must_name_one(server, connection, called):
    with running(build(called, Calls()), connection) as driver:
        driver.send(Payout(tenant="acme", order="1"))
    there = ("--temporal", server.address, "--unit", called)
    assert command("partitions", *there, "--json").rows() == [{"name": ""}, {"name": "acme"}]
    unsaid = command("runs", *there)
    assert (unsaid.exit_code, "acme. Give --partition NAME" in unsaid.stderr) == (2, True)
    assert command("runs", *there, "--partition", "acme", "--json").rows()[0]["key"] == "1"
    assert command("runs", *there, "--partition", "").stdout == "No runs.\n"
    assert "does not have partition 'x'" in command("runs", *there, "--partition", "x").stderr


def test_serve_takes_signals_for_every_partition_and_shows_one(server, connection, tmp_path):
    Handle(tenants, connection).post([received(Payout(tenant="acme", order="first"), lambda: "e")])
    words = ("serve", "tests.temporalio.tenants", "--temporal", server.address, "--port", "0")
    tokens = {"BT_EXEC_TOKENS": f"shop={'s' * 32},ann={'a' * 32}", "BT_EXEC_READERS": "ann"}
    with process(tmp_path, *words, "--partition", "acme", **tokens) as child:
        url = re.search(
            r"http://[\d.:]+", child.stdout.readline() or pytest.fail(child.stderr.read())
        )[0]

        def ask(path, token, body=None):
            headers = {"Authorization": f"Bearer {token * 32}"}
            headers["Content-Type"] = "application/cloudevents+json"
            with urlopen(Request(url + path, body, headers), timeout=PATIENCE) as answer:
                return answer.status, json.load(answer)

        for tenant, run in (("other", "r1"), ("acme", "r2")):
            payout = event(tenant, "payout", "shop", tenant=tenant, order=f"for {tenant}")
            status, receipt = ask("/signals", "s", payout)
            assert (status, receipt["runs"]) == (202, [run])
        until(lambda: ask("/runs?status=succeeded", "a")[1]["items"])
        assert [run["key"] for run in ask("/runs", "a")[1]["items"]] == ["for acme", "first"]
        assert ask("/ledger?run=r1&limit=1", "a")[1]["items"][0]["kind"] == "run.started"


def test_send_leaves_signals_in_a_file_store_whether_or_not_an_executive_is_up(
    tmp_path, monkeypatch
):
    from tests.cli.jobs import unit

    monkeypatch.chdir(tmp_path)
    db, lines = tmp_path / "s.db", tmp_path / "jobs.jsonl"
    lines.write_bytes(job("a") + b"{oops\n")
    with bt.Executive(unit, db):
        sent = command("send", JOBS, lines, "--db", db)
    assert (sent.exit_code, "Read 2 signals: 1 accepted, 1 invalid." in sent.stdout) == (1, True)
    lines.write_bytes(job("b"))
    sent = command("send", JOBS, lines, "--db", db)
    assert (sent.exit_code, sent.stdout.splitlines()[0]) == (0, "Read 1 signal: 1 waiting.")
    with bt.Executive(unit, db) as executive:
        until(lambda: list(statuses(executive)) == ["a", "b"])
    wrong = command("send", DESK, lines, "--db", db)
    assert (wrong.exit_code, f"not '{desk.name}'" in wrong.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("runs", "Give --db PATH or --temporal HOST:PORT"),
        ("runs --db x --temporal y:1", "Drop one"),
        ("runs --db x --partition y", "go with --temporal"),
        ("runs --temporal localhost", "Give HOST:PORT"),
        (f"worker {DESK} --temporal y:1 --sink nowhere:sink", "--sink: cannot load"),
    ],
)
def test_a_wrong_call_says_what_to_change(words, complaint):
    ended = command(*words.split())
    assert (ended.exit_code, complaint in ended.stderr) == (2, True), ended.stderr


def test_a_server_that_is_down_is_one_line(monkeypatch):
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        ended = command("runs", "--temporal", address)
    assert ended.exit_code == 1
    assert ended.stderr.startswith(f"error: cannot reach Temporal at {address}: ")


def test_an_api_key_turns_tls_on(server, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "key")
    assert "it does not speak TLS" in command("runs", "--temporal", server.address).stderr


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio.converter", None)
    assert "with its 'temporal' extra" in command("runs", "--temporal", "y:1").stderr
