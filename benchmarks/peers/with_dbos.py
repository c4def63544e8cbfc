"""Jobs of no-op steps as DBOS workflows on SQLite."""
# mypy: disable-error-code="import-not-found, untyped-decorator, misc"

import asyncio
import sqlite3
from contextlib import closing
from typing import Any

from dbos import DBOS, SetWorkflowID

from benchmarks.peers.trial import PRAGMAS, Trial

POLL_SECONDS = 0.02
trial = Trial("threads", "tasks", "background", "queue")


@DBOS.step()
def nothing(job: str) -> None:
    trial.ran.append(None)


@DBOS.step()
async def nothing_async(job: str) -> None:
    trial.ran.append(None)


@DBOS.workflow()
def steps(job: str) -> None:
    for _ in range(trial.steps):
        nothing(job)


@DBOS.workflow()
async def steps_async(job: str) -> None:
    for _ in range(trial.steps):
        await nothing_async(job)


@DBOS.workflow()
def ready() -> None:
    pass


def run(job: str) -> None:
    with SetWorkflowID(job):
        steps(job)


async def run_async(job: str) -> None:
    with SetWorkflowID(job):
        await steps_async(job)


def start(job: str) -> None:
    with SetWorkflowID(job):
        DBOS.start_workflow(steps, job).get_result()


def through(queue: Any) -> None:
    handles = [queue.enqueue(steps, job) for job in trial.jobs]
    for handle in handles:
        handle.get_result(polling_interval_sec=POLL_SECONDS)


def main() -> None:
    # DBOS leaves the journal mode alone, and is much slower without a write-ahead log.
    with closing(sqlite3.connect(trial.db)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    url = f"sqlite:///{trial.db}"
    dbos = DBOS(config={"name": "five-steps", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    with dbos._sys_db.engine.connect() as connection:
        trial.require_durable(*connection.exec_driver_sql(PRAGMAS).one())
    if trial.way == "queue":
        queue = DBOS.register_queue(
            "jobs", worker_concurrency=trial.at_once, polling_interval_sec=POLL_SECONDS
        )
        # The queue's thread starts up to a second later, which is start-up too.
        queue.enqueue(ready).get_result(polling_interval_sec=POLL_SECONDS)
    run("first")
    trial.begin()
    match trial.way:
        case "threads":
            trial.on_threads(run)
        case "tasks":
            asyncio.run(trial.on_tasks(run_async))
        case "background":
            trial.on_threads(start)
        case "queue":
            through(queue)
    trial.end()
    DBOS.destroy()


if __name__ == "__main__":
    main()
