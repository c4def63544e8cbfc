"""Units that hand a job to a person, and that kill their process."""

import json
import os
import sys

import bt_exec as bt
from bt_exec.kernel.safety.deaths import MOST_IN_A_ROW
from tests import forking
from tests.executive.parts import PATIENCE, ROOT, new_unit, on_each_job, one_call
from tests.server.office import job


def work(name: str):
    if "DEADLY" in os.environ:
        os._exit(9)


unit = one_call(work, resend="idempotent", tries=20)


def set_the_tool_aside(folder):
    """Leaves a store of `unit` in `folder`, with the call of the job `a` held."""
    (folder / "jobs").write_text(json.dumps(job("a")))
    command = [sys.executable, "-m", "bt_exec", "run", __name__, "--signals", "jobs", "--db", "db"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DEADLY": "1"}
    for _ in range(MOST_IN_A_ROW):
        with forking.Popen(command, cwd=folder, env=environment) as child:
            assert child.wait(PATIENCE) == 9


def handing_over(calls):
    """Its work is refused the first time, so that the fallback hands the job over."""
    unit = new_unit()

    @unit.tool(grant=True)
    def work(name: str):
        calls.append("work")
        if len(calls) == 1:
            raise bt.Refused("not today")

    @unit.tool(grant=True)
    def hand_over(name: str):
        calls.append("hand over")

    return on_each_job(unit, lambda: bt.Simplex(advanced=bt.Act(work), fallback=bt.Act(hand_over)))
