"""Jobs of no-op steps as a LangGraph graph, with a checkpoint stored before each next step."""

import asyncio
from itertools import pairwise
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from trial import Trial

trial = Trial("threads", "tasks")
PRAGMAS = "SELECT * FROM pragma_journal_mode, pragma_synchronous"


class Job(TypedDict):
    job: str


def nothing(state: Job) -> None:
    trial.ran.append(None)


async def nothing_async(state: Job) -> None:
    trial.ran.append(None)


def graph_of(step: Any, saver: Any) -> Any:
    builder, names = StateGraph(Job), [f"step {n + 1}" for n in range(trial.steps)]
    for name in names:
        builder.add_node(name, step)
    for edge in pairwise([START, *names, END]):
        builder.add_edge(*edge)
    return builder.compile(checkpointer=saver)


def arguments(job: str) -> dict[str, Any]:
    config = {"configurable": {"thread_id": job}, "recursion_limit": trial.steps + 2}
    return {"input": {"job": job}, "config": config, "durability": "sync"}


def on_threads() -> None:
    with SqliteSaver.from_conn_string(trial.db) as saver:
        saver.setup()
        graph = graph_of(nothing, saver)
        trial.begin(*saver.conn.execute(PRAGMAS).fetchone())
        trial.on_threads(lambda job: graph.invoke(**arguments(job)))
        trial.end()


async def on_tasks() -> None:
    async with AsyncSqliteSaver.from_conn_string(trial.db) as saver:
        await saver.setup()
        graph = graph_of(nothing_async, saver)
        trial.begin(*(await saver.conn.execute_fetchall(PRAGMAS))[0])
        await trial.on_tasks(lambda job: graph.ainvoke(**arguments(job)))
        trial.end()


if __name__ == "__main__":
    if trial.way == "threads":
        on_threads()
    else:
        asyncio.run(on_tasks())
