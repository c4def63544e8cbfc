"""A unit with room for every reflex, and tools that do nothing."""

from datetime import UTC, datetime, timedelta

import bt_exec as bt
import reflexes

START = datetime(2026, 1, 1, tzinfo=UTC)


class World(reflexes.Alarms, reflexes.Circuits, reflexes.Heartbeats):
    exposure: int = 0


class Job(bt.Signal, type="job"):
    name: str
    amount: int = 0


class Bad(bt.Signal, type="bad"):
    about: str = "a"


class Good(bt.Signal, type="good"):
    about: str = "a"


def new_unit():
    return bt.Unit("rig", world=World, roles={"operator": ["olga"]})


def tool(unit, name, **terms):
    def nothing(call: bt.Call) -> None:
        pass

    return unit.tool(nothing, name=name, **{"effect": "reversible", "resend": "same-key"} | terms)


def jobs(unit, build):
    unit.tree(on=Job, key=lambda job: job.name, name="job")(build)


def about(name):
    return lambda signal: signal.about == name


def at(seconds):
    return START + timedelta(seconds=seconds)


def times(sim, tool):
    """When each attempt of the tool was made, in seconds from the start."""
    return [(a.time - START).total_seconds() for a in sim.attempts if a.tool == tool.name]


def order(sim):
    return [attempt.tool for attempt in sim.attempts]


def statuses(sim):
    return {run.key or run.tree: run.status for run in sim.runs()}
