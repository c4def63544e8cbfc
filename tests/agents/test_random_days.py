"""Erratic reasoners, amid crashes, stops, undos and retries. The seed replays a failure."""

import os
from collections import Counter
from random import Random

import pytest

import bt_exec as bt
from tests.agents.rigs import Steady
from tests.agents.shop import DONE, FINANCE, graph, task, twice, unless_alarm, unless_closed

SEEDS = range(int(os.environ.get("AGENT_DAYS", "24")))
TURNS = 12
AROUND = [
    lambda t, work: twice(work),
    lambda t, work: unless_alarm(work),
    lambda t, work: bt.Subsume(t.leak, planner=work),
    lambda t, work: bt.Retry(3, bt.Saga(bt.Deadline(8, work))),
    lambda t, work: bt.Retry(2, work),
    lambda t, work: bt.Repeat(1, work),
]


def erratic(seed):
    def call(dice):
        return dice.choice(
            [
                *(("reserve", {"item": item}) for item in ("x", "y", "z", "bad")),
                ("pay", {"amount": dice.choice([5, 500])}),
                ("look_up", {"order": "A"}),
            ]
            * 3
            + [("wipe", {}), ("nothing", {}), ("research", {"order": "R"}), ("reserve", {})]
        )

    def reply(prompt):
        dice = Random(f"{seed} {prompt.name} {prompt.turn} {prompt.history}")
        if dice.random() < 0.1:
            return dice.choice(["?", {}])
        if prompt.name == "planner":
            calls = dict(enumerate(call(dice) for _ in range(dice.randint(1, 4))))
            distinct = {repr(each): each for each in calls.values()}
            ids = [*distinct]
            return graph(
                *(
                    task(id, tool, dice.sample(ids[:n], dice.randint(0, n)), **arguments)
                    for n, (id, (tool, arguments)) in enumerate(distinct.items())
                )
            )
        if dice.random() < 0.25 or not prompt.tools:
            return DONE
        delegation = [bt.Use("research", {"order": "R"})] * (dice.random() < 0.3)
        return [bt.Use(*call(dice)) for _ in range(dice.randint(1, 3))] + delegation

    return dict.fromkeys(("solve", "research", "planner", "judge"), (reply,))


def tree(seed):
    def build(t):
        dice, tools = Random(seed), [t.look_up, t.reserve, t.pay]
        terms = dice.choice([{"permission": "act"}, {"permission": "ask", "asks": FINANCE}])
        terms |= {"tools": tools, "allowance": bt.Allowance(turns=TURNS)}
        if seed % 2:
            review = dice.choice([None, bt.Ask(t.judge, into="verdict")])
            work = bt.Plan(t.planner, approval=dice.choice([None, FINANCE]), review=review, **terms)
        else:
            work = bt.Agent(t.solve, delegates=[bt.Agent(t.research, **terms)], **terms)
        for around in dice.sample(AROUND, dice.randint(0, 3)):
            work = around(t, work)
        return unless_closed(work)

    return build


def live_a_day(rig, dice):
    sim = rig.driver
    for _ in range(150):
        flights, approvals, chance = sim.in_flight(), sim.approvals(), dice.random()
        if rig.status in ("succeeded", "failed", "cancelled"):
            return
        if chance < 0.04:
            sim.restart(landed=[flight for flight in flights if dice.random() < 0.5])
        elif chance < 0.14:
            rig.set(alarm=dice.random() < 0.4, leaked=dice.random() < 0.2)
        elif chance < 0.145:
            rig.set(closed=True)
        elif flights and chance < 0.9:
            sim.end(dice.choice(flights))
        elif approvals and chance < 0.9:
            (sim.approve if chance < 0.8 else sim.reject)(dice.choice(approvals).id, by="fiona")
        else:
            sim.advance(3)
    sim.cancel("r1", by="olga")
    rig.set(leaked=False).finish().advance(60)


@pytest.mark.parametrize("seed", SEEDS)
def test_law_18_whatever_is_proposed_the_limits_hold(seed):
    rig = Steady(tree(seed), **erratic(seed))
    rig.slow = {*rig.unit.tools, "adopt plan"}
    live_a_day(rig.go(), Random(seed))
    rig.close()
    assert rig.entries("node.failed") == []
    assert rig.status in ("succeeded", "failed", "cancelled", "in_doubt")
    assert "pay 500" not in rig.effects or rig.entries("request.approved")
    assert "wipe" not in rig.effects
    assert max(map(rig.effects.count, ("pay 5", "pay 500"))) <= 1
    assert sum(len(rig.sent(name)) for name in erratic(seed)) <= TURNS
    if seed % 2:
        standing = Counter()
        for effect in rig.effects:
            standing[effect.replace("release", "reserve")] += -1 if "release" in effect else 1
            assert set(standing.values()) <= {0, 1}, "a plan repeated an effect"
    kinds = Counter(effect.split()[0] for effect in rig.effects)
    if rig.status in ("failed", "cancelled") and not kinds["pay"]:
        assert kinds["reserve"] == kinds["release"]
