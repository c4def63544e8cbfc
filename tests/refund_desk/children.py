"""The desk as a real `bt-exec run` process."""

import json
import os
import sys
from contextlib import contextmanager

from tests import forking
from tests.executive.parts import PATIENCE, ROOT
from tests.refund_desk.embedded import SETTINGS


def write_signals(folder, signals):
    (folder / "signals.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in signals))


@contextmanager
def desk_process(folder, bank, **settings):
    """It is killed with SIGKILL at the end of the block, if it has not exited by then."""
    command = [sys.executable, "-m", "bt_exec", "run", "trees.refund_desk"]
    command += ["--signals", folder / "signals.jsonl", "--db", folder / "desk.db"]
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    environment |= {"BANK_URL": bank.url, **settings}
    with (
        (folder / "output").open("w") as output,
        forking.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=output) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def run_to_the_end(folder, bank, **settings):
    with desk_process(folder, bank, **settings) as child:
        assert child.wait(2 * PATIENCE) == 0, (folder / "output").read_text()
