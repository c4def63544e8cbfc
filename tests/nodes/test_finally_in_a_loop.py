"""A loop that a saga has undone goes over its turns again, and so do the clean-ups in it."""

import pytest

import bt_exec as bt
from tests.calls.rig import Rig, steps


@pytest.mark.parametrize(
    ("body", "cleanup", "again"),
    [
        ("book", "work", ["unbook", "book", "work"]),
        ("escalate", "work", []),
        ("book", "notify", []),
    ],
)
def test_the_clean_up_is_repeated_only_with_its_body(body, cleanup, again):
    rig = Rig()
    guarded = bt.Finally(bt.Act(getattr(rig, body)), bt.Act(getattr(rig, cleanup)))
    sim = rig.simulate(bt.Retry(3, bt.Saga(steps(bt.Repeat(1, guarded), rig.pay))))
    sim.script(rig.pay, bt.Refused, bt.Refused)
    sim.go()
    sim.advance(10)
    assert sim.effects == [body, cleanup, *again, *again, "pay"]
