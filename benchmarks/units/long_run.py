"""One run of many no-op calls, each of which waits for the one before."""

from collections.abc import Callable

import bt_exec as bt
from benchmarks.five_steps import JobRequested

STEPS = 200
# As each peer does a whole job before it is timed.
WARM_UP = STEPS


def nothing(job: str) -> None:
    pass


async def nothing_async(job: str) -> None:
    pass


def calling(function: Callable[[str], object]) -> bt.Unit:
    unit = bt.Unit("long-run")
    tool = unit.tool(function, effect="irreversible", resend="idempotent", grant=True)

    @unit.tree(on=JobRequested, key=lambda request: request.job)
    def long_run() -> bt.Behaviour:
        return bt.Repeat(WARM_UP + STEPS, bt.Act(tool))

    return unit


sync_unit, async_unit = calling(nothing), calling(nothing_async)
