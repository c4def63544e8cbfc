"""The laws of calls and the gate on random days. Set BT_EXEC_SEEDS=FIRST:END to try others."""

import os
from collections import Counter

import pytest

import bt_exec as bt
from tests.calls.random_day import CAP, POOL, Day

SEEDS = range(*map(int, os.environ.get("BT_EXEC_SEEDS", "0:100").split(":")))
ENDED = {"succeeded", "failed", "cancelled"}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_laws_hold_on_a_random_day(seed):
    day = Day(seed)
    sim = day.sim
    day.live()
    assert set(sim.statuses) <= ENDED | {"in_doubt"}
    day.settle_truthfully()
    assert set(sim.statuses) <= ENDED
    assert sim.entries("node.failed", "error") == []
    assert sim.approvals() == []

    proposed = {entry.data["key"]: entry.data for entry in sim.ledger(kind="call.proposed")}
    landed = [attempt for attempt in sim.attempts if attempt.landed]
    assert sorted(a.key for a in landed) == sorted(set(sim.entries("call.done", "key")))
    check_effects(day, proposed, landed)
    check_limits(day, landed)
    check_the_gate(day, proposed)
    assert bt.replay(Day(seed).rig.unit, sim).difference is None


def name_of(call):
    return call["node"].rpartition("/")[2]


def check_effects(day, proposed, landed):
    """An activation has at most one effect standing, and a failed saga leaves none to undo."""
    standing = {}
    for attempt in landed:
        call = proposed[attempt.key]
        activation = call.get("undoes", attempt.key).partition("-")[0]
        if "undoes" in call:
            assert standing.pop(activation).key == call["undoes"]
        else:
            assert activation not in standing
            standing[activation] = attempt
        counts = Counter((a.run, name_of(proposed[a.key])) for a in standing.values())
        assert all(times <= day.turns[name] for (_, name), times in counts.items())
    for run in day.sim.runs():
        tools = [day.rig.unit.tools[a.tool] for a in standing.values() if a.run == run.id]
        is_excused = any(tool.effect == "irreversible" for tool in tools) or any(
            day.sim.ledger(run=run.id, kind="run.escalated")
        )
        if day.is_saga and run.status == "failed" and not is_excused:
            assert [tool for tool in tools if tool.undo] == []


def check_limits(day, landed):
    assert sum(a.arguments.amount for a in landed if a.tool == "pay") <= CAP
    used = 0
    for attempt in landed:
        used += {"hold": 1, "free": -1}.get(attempt.tool, 0) * attempt.arguments.amount
        assert 0 <= used <= POOL
    assert day.sim.world.used == used


def check_the_gate(day, proposed):
    """Nothing is sent into a closed scope, without its approval, or by a run that has ended."""
    is_closed, asked, approved, ended = False, {}, set(), set()
    for entry in day.sim.ledger():
        data = entry.data
        if entry.kind in ("reflex.fired", "reflex.cleared") and data["reflex"] == "leak":
            is_closed = entry.kind == "reflex.fired"
        elif entry.kind == "request.opened":
            asked[data["request"]] = data["key"]
        elif entry.kind == "request.approved":
            approved.add(asked[data["request"]])
        elif entry.kind == "run.ended":
            assert entry.run not in ended
            ended.add(entry.run)
        elif entry.kind == "call.sent":
            assert entry.run not in ended
            if "undoes" not in (call := proposed[data["key"]]):
                assert not (is_closed and day.rig.unit.tools[data["tool"]].scope)
                assert data["key"] in approved or name_of(call) not in day.needs_approval
