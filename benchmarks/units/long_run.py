"""One run of many no-op calls, each of which waits for the one before."""

import bt_exec as bt
from benchmarks.five_steps import JobRequested

STEPS = 200

unit = bt.Unit("long-run")


@unit.tool(effect="irreversible", resend="idempotent", grant=True)
async def nothing(job: str) -> None:
    pass


@unit.tree(on=JobRequested, key=lambda request: request.job)
def long_run() -> bt.Behaviour:
    return bt.Repeat(STEPS, bt.Act(nothing))
