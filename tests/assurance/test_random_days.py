"""Law 17 on seeded random trees and inputs, checked from the ledger alone."""

import random

import pytest

import bt_exec as bt
from tests.assurance.rig import NO, alarm, is_very_low, low, ready, then_wait

ENDED = {"succeeded", "failed", "cancelled"}


def random_plan(r, dice, depth, names):
    name = f"n{next(names)}"
    if depth == 0:
        return dice.choice(
            [
                *(bt.Act(tool, name=name) for tool in (r.reserve, r.pay, r.drive)),
                bt.Wait(1, name=name),
                bt.WaitUntil(ready, name=name),
            ]
        )

    def child():
        return random_plan(r, dice, dice.randrange(depth), names)

    return dice.choice(
        [
            lambda: bt.Steps(child(), child(), child(), name=name),
            lambda: bt.Parallel(child(), child(), name=name),
            lambda: bt.Fallback(child(), child(), name=name),
            lambda: bt.Saga(child(), name=name),
            lambda: bt.Retry(2, child(), name=name),
            lambda: bt.Deadline(3, child(), name=name),
            lambda: bt.Subsume(r.pause, planner=child(), name=name),
            lambda: bt.Simplex(advanced=child(), fallback=child(), recovers=True, name=name),
        ]
    )()


def live_a_day(r, dice):
    r.pause = r.unit.reflex("pause", when=alarm, closes="money", aborts=dice.random() < 0.3)
    scope, immediate = dice.choice(["run", "unit"]), dice.random() < 0.5
    guard = r.simplex(
        random_plan(r, dice, 3, iter(range(1000))),
        low(),
        fallback=then_wait(bt.Act(r.freeze), bt.Act(r.tell)),
        scope=scope,
        immediate=immediate,
        back=dice.choice([bt.Rearm(), bt.Dwell(is_very_low, 2)]),
    )
    above = dice.choice([bt.Steps, bt.Saga, lambda node: bt.Subsume(r.pause, planner=node)])
    r.tree(above(guard)).start(slots=dice.choice([1, 4]))
    for tool in (r.reserve, r.release, r.pay, r.drive, r.freeze, r.thaw):
        outcomes = [..., ..., bt.After(1.5), NO, bt.Busy("later"), bt.Unknown(landed=True)]
        r.script(tool, *dice.choices(outcomes, k=6))

    def act():
        dice.choice(
            [
                lambda: r.go(dice.randrange(4)),
                lambda: r.set(level=dice.choice([0, 0, 7, 10])),
                lambda: r.set(alarm=dice.random() < 0.3, ready=dice.random() < 0.7),
                lambda: r.sim.rearm("simplex", by="olga", run=dice.choice(["", "r1", "r2"])),
            ]
        )()

    for _ in range(25):
        with r.burst():
            for _ in range(dice.randint(1, 3)):
                act()
        if dice.random() < 0.1:
            r.restart(after=dice.choice([0, 3]))
        r.advance(dice.choice([0, 0.5, 2]))
    return scope


def check_control(r, scope):
    """No new call of the advanced side while switched, and none of the fallback before a switch."""
    paths, engaged, following = {}, set(), set()
    for entry in r.sim.ledger():
        data, owner = entry.data, entry.run if scope == "run" else None
        is_ours = data.get("switch") == "simplex"
        if entry.kind == "call.proposed" and "undoes" not in data:
            paths[data["key"]] = data["node"]
        elif is_ours and entry.kind in ("simplex.switched", "simplex.followed"):
            engaged.add(owner)
            following.add(entry.run)
        elif is_ours and entry.kind == "switch.released":
            engaged.remove(owner)
        elif is_ours and entry.kind == "simplex.returned":
            following.remove(entry.run)
        elif entry.kind == "call.sent" and data["attempt"] == 1 and data["key"] in paths:
            if paths[data["key"]].startswith("job/simplex/advanced"):
                assert owner not in engaged and entry.run not in following, entry
            else:
                assert entry.run in following, entry
    paid = [(a.run, paths[a.key]) for a in r.sim.attempts if a.tool == "pay" and a.landed]
    assert len(paid) == len(set(paid))


def calm_down(r):
    r.set(level=0, alarm=False, ready=True)
    for tool in r.unit.tools.values():
        r.script(tool)
    for _ in range(8):
        for run in r.sim.runs():
            for key in run.in_doubt:
                happened = any(a.key == key and a.landed for a in r.sim.attempts)
                r.sim.settle(run.id, key, happened=happened, by="olga")
        for switch in r.sim.switches():
            r.sim.rearm(switch.name, by="olga", run=switch.run or "")
        r.advance(15)


@pytest.mark.parametrize("seed", range(60))
def test_law_17_one_side_has_control_nothing_is_paid_twice_and_no_run_is_stranded(r, seed):
    scope = live_a_day(r, random.Random(seed))
    calm_down(r)
    check_control(r, scope)
    assert r.entries("node.failed") == []
    assert set(r.statuses) <= ENDED
