"""A unit whose jobs behave as their names say."""

import time
from pathlib import Path

from pydantic import BaseModel

import bt_exec as bt


class Job(bt.Signal, type="job", source="test"):
    name: str


class Shop(BaseModel):
    jobs: int = 0


unit = bt.Unit("jobs", world=Shop)


@unit.reducer
def count(shop: Shop, job: Job) -> None:
    if job.name == "poison":
        raise ValueError("no such job")
    shop.jobs += 1


@unit.tool(effect="irreversible", resend="never", grant=True, timeout=600)
def work(name: str) -> None:
    # One write, so that no other thread's report can land in the middle of the line.
    print("the tool prints\n", end="")
    Path(f"{name}.began").touch()
    if name == "lost":
        raise ConnectionError("the line went dead")
    while name == "slow" and not Path("go").exists():
        time.sleep(0.02)


@unit.tree(on=Job, key=lambda job: job.name)
def job() -> bt.Behaviour:
    return bt.Act(work)
