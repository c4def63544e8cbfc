"""Jobs of no-op steps as DBOS workflows on SQLite."""

import asyncio
import sqlite3
from contextlib import closing

import sqlalchemy
from dbos import DBOS, SetWorkflowID
from trial import Trial

trial = Trial("threads", "tasks")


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


def run(job: str) -> None:
    with SetWorkflowID(job):
        steps(job)


async def run_async(job: str) -> None:
    with SetWorkflowID(job):
        await steps_async(job)


def main() -> None:
    # DBOS leaves the journal mode alone, and is much slower without a write-ahead log.
    with closing(sqlite3.connect(trial.db)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    url = f"sqlite:///{trial.db}"
    dbos = DBOS(config={"name": "five-steps", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    with dbos._sys_db.engine.connect() as connection:
        pragmas = (sqlalchemy.text(f"PRAGMA {name}") for name in ("journal_mode", "synchronous"))
        trial.begin(*[connection.execute(pragma).scalar() for pragma in pragmas])
    if trial.way == "threads":
        trial.on_threads(run)
    else:
        asyncio.run(trial.on_tasks(run_async))
    trial.end()
    DBOS.destroy()


if __name__ == "__main__":
    main()
