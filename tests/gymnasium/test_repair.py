import numpy as np
import pytest
from gymnasium import spaces

import bt_exec as bt
from bt_exec.adapters.gymnasium import shielded
from tests.gymnasium.rig import Echo, controls, guarded_rail, reports


def test_an_unsafe_action_gives_way_to_the_nearest_safe_one_and_the_policy_keeps_control():
    env = guarded_rail(repair=True)
    *_, repaired, after = reports(env, 1, 0.5, 1, -1)
    assert (repaired["control"], repaired["monitor"]) == ("repair", "look-ahead")
    assert (repaired["intervened"], repaired["switched"]) == (True, False)
    assert (repaired["proposed"], repaired["applied"].dtype) == ([1], np.float32)
    assert 0.499 < repaired["applied"][0] == env.unwrapped.got[2] <= 0.5
    assert (after["control"], after["monitor"]) == ("advanced", "")


@pytest.mark.parametrize(
    ("offer", "control", "applied"),
    [
        ([0], "repair", 0),
        ([0.5], "fallback", -0.5),
        ([-9], "fallback", -0.5),
        (None, "fallback", -0.5),
    ],
)
def test_a_functions_offer_goes_out_only_if_it_is_safe(offer, control, applied):
    env = guarded_rail(repair=lambda place, speed: offer)
    assert (controls(env, 1, 1, 1)[-1], env.unwrapped.got[-1]) == (control, applied)


def test_an_offer_that_another_monitor_refuses_is_reported_as_the_switch_that_follows():
    class Brisk(bt.Monitor):
        def judge(self, duty, proposal):
            return None if proposal.arguments.action[0] > 0.1 else bt.Breach("too slow")

    report = reports(guarded_rail(repair=True, monitors=[Brisk("brisk")]), 1, 1, 1)[-1]
    assert (report["control"], report["monitor"], report["applied"]) == (
        "fallback",
        "brisk",
        [-0.5],
    )


def test_a_choice_is_repaired_in_whole_steps():
    env = shielded(
        Echo(spaces.Discrete(9)),
        fallback=lambda level: 0,
        plant=lambda level, action, seconds: action,
        safe=lambda level: level <= 5,
        repair=True,
    )
    assert env.reset(seed=1)[0] <= 5
    assert env.step(8)[0] == 5


def test_a_roll_out_does_not_count_on_a_command_outside_the_space():
    env = guarded_rail(fallback=lambda place: -4 * place, at_rest=lambda place: place[0] < 0.1)
    [report] = reports(env, 1)
    assert report["control"] == "fallback"
    assert "the fallback gives array([-2.]" in report["reason"]


def test_the_timeline_marks_each_repair():
    env = guarded_rail(repair=True)
    reports(env, 1, 1, 1, -1, 1, 1)
    timeline = bt.timeline(env.simulator, values="observation")
    lanes, panel = timeline.figure.axes
    assert [row["start"].second for row in timeline.rows() if row["kind"] == "repair"] == [1, 2]
    assert "shield: repair" in [label.get_text() for label in lanes.get_yticklabels()]
    assert [tick[0, 0] for tick in panel.collections[1].get_segments()] == [1, 2.5]
