"""The five steps, in a world with a table, of which each run reads a row."""

from pydantic import BaseModel

import bt_exec as bt
from benchmarks.five_steps import STEPS, JobRequested


class Registry(BaseModel):
    closed: bt.Table[str, bool] = bt.Table()


class JobsClosed(bt.Signal, type="jobs.closed", source="bench"):
    jobs: list[str]


unit = bt.Unit("large-world", world=Registry)


@unit.reducer
def close(world: Registry, signal: JobsClosed) -> None:
    for job in signal.jobs:
        world.closed[job] = True


@unit.tool(effect="irreversible", resend="idempotent", grant=True)
async def nothing(job: str) -> None:
    pass


def is_open(world: Registry, request: JobRequested) -> bool:
    return request.job not in world.closed


@unit.tree(on=JobRequested, key=lambda request: request.job)
def five_steps() -> bt.Behaviour:
    steps = (bt.Act(nothing, name=f"step {n + 1}") for n in range(STEPS))
    return bt.Steps(bt.Condition(is_open), *steps)
