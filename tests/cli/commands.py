"""Runs the real command in child processes."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests import forking

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "trees/refund_desk/sample_day.jsonl"
COMMAND = [sys.executable, "-m", "bt_exec"]
DESK = "trees.refund_desk"
JOBS = "tests.cli.jobs"
PLANT = "tests.cli.plant"
DB = ("--db", "s.db")
PATIENCE = 120


def environment(**more):
    unwanted = (
        "BT_EXEC_DB",
        "BANK_URL",
        "BANK_BOOKS",
        "REFUND_MODEL",
        "FORCE_COLOR",
        "NO_COLOR",
        "COLUMNS",
    )
    kept = {name: value for name, value in os.environ.items() if name not in unwanted}
    return kept | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"} | more


def bt_exec(folder, *words, stdin=b"", **settings):
    command = [*COMMAND, *map(str, words)]
    ended = forking.run(
        command, cwd=folder, input=stdin, env=environment(**settings), timeout=PATIENCE
    )
    ended.stdout, ended.stderr = ended.stdout.decode(), ended.stderr.decode()
    assert "Traceback" not in ended.stderr, ended.stderr
    return ended


@contextmanager
def started(folder, *words, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, *words], cwd=folder, env=environment(), bufsize=0, **pipes | options
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)


def rows(ended):
    return [json.loads(line) for line in ended.stdout.splitlines()]


def statuses(ended):
    return {row["key"]: row["status"] for row in rows(ended)}


def event(id, type, source, time=None, **data):
    signal = {"specversion": "1.0", "id": id, "source": source, "type": type, "data": data}
    return json.dumps(signal | ({"time": time} if time else {})).encode() + b"\n"


def request(order, amount=10, reason="late", time=None):
    return event(order, "refund.requested", "shop", time, order=order, amount=amount, reason=reason)


def job(name):
    return event(name, "job", "test", name=name)
