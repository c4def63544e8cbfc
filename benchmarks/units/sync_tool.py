"""The five steps, with a tool that is not async."""

import bt_exec as bt
from benchmarks.five_steps import STEPS, JobRequested

unit = bt.Unit("sync-tool")


@unit.tool(effect="irreversible", resend="idempotent", grant=True)
def nothing(job: str) -> None:
    pass


@unit.tree(on=JobRequested, key=lambda request: request.job)
def five_steps() -> bt.Behaviour:
    return bt.Steps(*(bt.Act(nothing, name=f"step {n + 1}") for n in range(STEPS)))
