import re
import subprocess
import sys

import pytest

import bt_exec as bt
from tests.cli.commands import environment

BOOKS = """
A-1  reserve 19.90, pay 19.90, notify
A-2  reserve 240.00, pay 240.00, notify
A-5  reserve 3000.00, pay 3000.00, notify
A-6  escalate
A-7  reserve 2500.00, release, escalate
A-8  reserve 45.00, pay 45.00, notify
A-9  reserve 800.00
key  revoke
"""
IDS_AND_TIMES = re.compile(r"\b[0-9a-f]{10}\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|(?<=\w-)\d+\.|\s")


@pytest.mark.long
def test_the_demo_tells_the_same_day_twice_and_its_advice_works(tmp_path):
    def output(*command):
        nowhere = "http://127.0.0.1:1"
        settings = environment(BANK_URL=nowhere, REFUND_MODEL="absent", OPENAI_BASE_URL=nowhere)
        return subprocess.check_output(command, cwd=tmp_path, env=settings, text=True)

    first, second = (output(sys.executable, "-m", "trees.refund_desk.demo") for _ in range(2))
    assert IDS_AND_TIMES.sub("", first) == IDS_AND_TIMES.sub("", second)
    for shown in ("1 duplicate", "sam does not hold the role", "(daily cap)", "suspended", BOOKS):
        assert shown in second
    advice = [line for line in second.partition("Try next")[2].splitlines() if line[:2] == "  "]
    output("sh", "-ec", "\n".join(advice))
    assert bt.Store(tmp_path / ".demo/desk.db").run("A-9").status == "succeeded"
