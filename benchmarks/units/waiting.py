"""Each job waits for its release, under a deadline, and then answers on stdout."""

import bt_exec as bt
from benchmarks.five_steps import JobRequested


class JobReleased(bt.Signal, type="job.released", source="bench"):
    job: str


unit = bt.Unit("waiting")


@unit.tool(effect="reversible", resend="idempotent")
async def answer(job: str) -> None:
    # In one write, since a resent call may answer at the same time.
    print(f"{job}\n", end="", flush=True)


def its_job(request: JobRequested) -> str:
    return request.job


@unit.tree(on=JobRequested, key=its_job)
def wait() -> bt.Behaviour:
    released = bt.WaitForSignal(JobReleased, match={"job": its_job})
    # An ordinary tool would be set aside, since the process is killed as soon as it has answered.
    return bt.Steps(bt.Deadline("30d", released), bt.Act(answer, immediate=True))
