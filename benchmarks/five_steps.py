"""Each `job.requested` starts a run of five no-op async calls, each gated and durable."""

import bt_exec as bt

STEPS = 5


class JobRequested(bt.Signal, type="job.requested", source="bench"):
    job: str


unit = bt.Unit("five-steps")


@unit.tool(effect="irreversible", resend="idempotent", grant=True)
async def nothing(job: str) -> None:
    pass


@unit.tree(on=JobRequested, key=lambda request: request.job)
def five_steps() -> bt.Behaviour:
    return bt.Steps(*(bt.Act(nothing, name=f"step {n + 1}") for n in range(STEPS)))
