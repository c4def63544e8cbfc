"""A program that is killed each time that something new reaches a tool or a reasoner."""

import os
import signal
from pathlib import Path

import bt_exec as bt
from tests.agents.shop import Go, Outside, declare, graph, task

JOURNAL = Path("reached")


class Deadly(Outside):
    def reach(self, call, effect):
        self._note(f"{effect} under {call.key}")

    def hear(self, prompt):
        self._note(f"{prompt.name} turn {prompt.turn}")

    def _note(self, line):
        is_new = line not in JOURNAL.read_text().splitlines()
        with JOURNAL.open("a") as journal:
            print(line, file=journal)
        if is_new:
            os.kill(os.getpid(), signal.SIGKILL)


def build(t):
    terms = {"tools": [t.pay], "permission": "act"}
    looping = bt.Agent(t.solve, allowance=bt.Allowance(turns=4), **terms)
    return bt.Steps(bt.Plan(t.planner, **terms), looping)


SCRIPTS = {
    "planner": [graph(task("p", "pay", amount=5))],
    "solve": [bt.Use("pay", {"amount": 7}), bt.Use("wipe")],
}
unit = declare(build, SCRIPTS, Deadly())


def live():
    with bt.Executive(unit, "s.db") as executive:
        executive.send(Go(), id="go")
        executive.wait_until_idle(0.5, timeout=60)


if __name__ == "__main__":
    # Forked before any thread starts, so that each life does not pay for the imports again.
    JOURNAL.touch()
    for _ in range(20):
        if (child := os.fork()) == 0:
            live()
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            raise SystemExit(code)
        print("killed", flush=True)
