"""An operator's command is one file, which gives its method, its subcommand and its route."""

import shutil
import subprocess
import sys

from tests.cli.commands import PATIENCE, ROOT, environment

COMMAND = '''
from dataclasses import dataclass
from typing import Annotated

from bt_exec.commands.declaring import Runs, command, name_of
from bt_exec.kernel.flow import runs
from bt_exec.kernel.work.asked import Asked
from bt_exec.ledger.facts import InputDeclined


class HurryRefused(InputDeclined):
    KIND = "hurry.refused"


@dataclass(frozen=True)
class HurryAsked(Asked):
    KIND = "hurry.asked"
    run: str
    by: str
    priority: int
    why: str

    def apply(self, txn):
        if run := runs.named(txn, self.run, HurryRefused):
            run.priority = self.priority


@command("/runs/{run}/hurry")
def hurry(self, run: Annotated[str, Runs()], *, by: str, priority: int = 1, why: str = ""):
    """Put a run's calls first."""
    return self._submit(HurryAsked(run, name_of(by), priority, why))
'''

USE = """
import subprocess, sys
from pathlib import Path
import bt_exec as bt
from tests.calls.rig import Go, Rig
from tests.server.rig import served

def shell(*words):
    return subprocess.check_output([sys.executable, "-m", "bt_exec", *words], text=True)

unit = Rig().define(bt.Wait(3600))
with served(unit, Path(), BT_EXEC_OPERATORS="olga") as client:
    executive = client.executive
    executive.send(Go())
    assert executive.hurry("r1", by="ann").accepted
    assert executive.hurry("r9", by="ann").reason == "unknown"
    said = shell("hurry", "r1", "--priority", "2", "--as", "bob", "--db", "db")
    assert said == "Accepted: hurry r1.\\n"
    assert client.post("/runs/r1/hurry", "olga", {"priority": 3}).status == 200
    assert client.post("/runs/r1/hurry", "olga").status == 200
    assert client.post("/runs/r1/hurry", "olga", {"priority": "3"}).status == 422
    assert client.post("/runs/r1/hurry", "olga", {"why": chr(0xD800)}).status == 422
    assert client.post("/runs/r9/hurry", "olga").status == 404
    assert client.post("/runs/r1/hurry", "fiona").status == 403
    asked = [(e.data["by"], e.data["priority"]) for e in executive.ledger(kind="hurry.asked")]
    assert asked == [("ann", 1), ("ann", 1), ("bob", 2), ("olga", 3), ("olga", 1)], asked
    assert bt.check_replay(unit, executive).difference is None
told = shell("ledger", "--db", "db")
assert "bob asks to hurry r1 (priority" in told and "The hurry is refused: " in told, told
assert "Put a run's calls first." in shell("--help")
"""


def test_a_new_file_is_a_method_a_subcommand_and_a_route(tmp_path):
    shutil.copytree(ROOT / "bt_exec", tmp_path / "bt_exec")
    (tmp_path / "bt_exec/commands/hurry.py").write_text(COMMAND)
    ended = subprocess.run(
        [sys.executable, "-c", USE],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert ended.returncode == 0, ended.stderr
