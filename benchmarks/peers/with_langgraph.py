"""Jobs of no-op steps as a LangGraph graph, with a checkpoint stored before each next step."""
# mypy: disable-error-code="import-not-found"

import asyncio
import sqlite3
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.peers.trial import PRAGMAS, Trial

trial = Trial("threads", "connections", "loop", "tasks")


class Job(TypedDict):
    job: str


def nothing(state: Job) -> None:
    trial.ran.append(None)


async def nothing_async(state: Job) -> None:
    trial.ran.append(None)


def chain_of(step: Any, saver: Any) -> Any:
    builder, names = StateGraph(Job), [f"step {n + 1}" for n in range(trial.steps)]
    for name in names:
        builder.add_node(name, step)
    for edge in pairwise([START, *names, END]):
        builder.add_edge(*edge)
    return builder.compile(checkpointer=saver)


def loop_of(step: Any, saver: Any) -> Any:
    """One node that comes round again, since a long chain makes each checkpoint larger."""
    builder = StateGraph(Job).add_node("step", step).add_edge(START, "step")
    builder.add_conditional_edges("step", lambda _: "step" if len(trial.ran) % trial.steps else END)
    return builder.compile(checkpointer=saver)


def arguments(job: str) -> dict[str, Any]:
    config = {"configurable": {"thread_id": job}, "recursion_limit": trial.steps + 2}
    return {"input": {"job": job}, "config": config, "durability": "sync"}


def connected() -> Any:
    saver = SqliteSaver(sqlite3.connect(trial.db, timeout=60, check_same_thread=False))
    saver.setup()
    trial.require_durable(*saver.conn.execute(PRAGMAS).fetchone())
    return (loop_of if trial.way == "loop" else chain_of)(nothing, saver)


def on_threads() -> None:
    """The threads share one connection, or with `connections` each has its own."""
    shared, graphs = connected(), SimpleQueue[Any]()
    for _ in range(trial.at_once):
        graphs.put(connected() if trial.way == "connections" else shared)

    def run(job: str) -> None:
        graph = graphs.get()
        graph.invoke(**arguments(job))
        graphs.put(graph)

    run("first")
    trial.begin()
    trial.on_threads(run)
    trial.end()


async def on_tasks() -> None:
    async with AsyncSqliteSaver.from_conn_string(trial.db) as saver:
        await saver.setup()
        graph = chain_of(nothing_async, saver)
        trial.require_durable(*(await saver.conn.execute_fetchall(PRAGMAS))[0])
        await graph.ainvoke(**arguments("first"))
        trial.begin()
        await trial.on_tasks(lambda job: graph.ainvoke(**arguments(job)))
        trial.end()


if __name__ == "__main__":
    if trial.way == "tasks":
        asyncio.run(on_tasks())
    else:
        on_threads()
