import gc
import math
import subprocess
import sys
import weakref

import gymnasium as gym
import numpy as np
import pytest

import bt_exec as bt
from bt_exec.adapters.gymnasium import Shield, shielded
from tests.gymnasium.rig import Rail, controls, guarded_rail, reports, retreat

HOME = bt.Dwell(lambda world: world.observation[0] <= 0.5, 0.5)


def test_a_safe_action_reaches_the_environment_and_an_unsafe_one_never_does():
    env = guarded_rail()
    assert controls(env, 1, 1, 1, 0) == ["advanced", "advanced", "fallback", "fallback"]
    assert env.unwrapped.got == [1, 1, -0.5, -0.5]


def test_info_says_who_intervened_why_and_with_what():
    env = guarded_rail()
    calm, _, switch, later = reports(env, 1, 1, 1, 0)
    assert switch == {
        "intervened": True,
        "control": "fallback",
        "switched": True,
        "monitor": "look-ahead",
        "reason": "the proposal leads to an unsafe state",
        "proposed": [1],
        "applied": [-0.5],
    }
    assert later == switch | {"switched": False, "proposed": [0]}
    assert (calm["intervened"], calm["monitor"], calm["reason"]) == (False, "", "")
    assert env.step([0])[4]["own"] == 1


def test_control_comes_back_by_the_rule_and_no_old_proposal_goes_out_then():
    env = guarded_rail(back=HOME)
    assert controls(env, 1, 1, 1, 0.1, 0.2, 0.3)[2:] == ["fallback"] * 3 + ["advanced"]
    sent = [float(command.action[0]) for command in env.simulator.landed("act")]
    assert sent == env.unwrapped.got == pytest.approx([1, 1, -0.5, -0.5, -0.5, 0.3])


def test_each_step_takes_the_environments_own_time_unless_a_period_is_given():
    for env, seconds in ((guarded_rail(), 1), (guarded_rail(period="2s"), 4)):
        began = env.simulator.now
        reports(env, 0, 0, 0)
        assert (env.simulator.now - began).total_seconds() == seconds


def test_reset_gives_control_back_and_lets_the_last_episode_go():
    env = guarded_rail()
    assert controls(env, 1, 1, 1)[-1] == "fallback"
    last = weakref.ref(env.simulator)
    env.reset()
    gc.collect()
    assert controls(env, 1) == ["advanced"]
    assert last() is None


def test_the_episode_can_be_explained_and_replayed():
    env = guarded_rail()
    reports(env, 1, 0.9, 1)
    story = " ".join(str(bt.explain(env.simulator)).split())
    assert "Refused: act(action=[1.0]). Evidence: from=[0.95], horizon=0.5, reaches=[1.45]" in story
    assert bt.check_replay(env.unit, env.simulator)


@pytest.mark.parametrize("speed", [math.nan, -math.inf, -1.5, -1e300])
def test_an_action_that_is_not_in_the_space_selects_the_fallback(speed):
    env = guarded_rail()
    [report] = reports(env, speed)
    assert (report["control"], env.unwrapped.got) == ("fallback", [-0.5])
    assert "is not in Box(-1.0, 1.0" in report["reason"]


def test_nan_in_an_observation_is_unsafe_whatever_the_check_says():
    env = guarded_rail(safe=lambda place: True)
    env.unwrapped.is_blind = True
    seen, blind = reports(env, 0, 0)
    assert (seen["control"], blind["control"]) == ("advanced", "fallback")
    assert "NaN" in blind["reason"]


def test_a_plant_that_raises_is_an_objection():
    [report] = reports(guarded_rail(plant=lambda place, speed, seconds: 1 / 0), 0)
    assert report["control"] == "fallback"
    assert "ZeroDivisionError" in report["reason"]


def test_a_policy_that_writes_into_its_observation_does_not_deceive_the_monitors():
    env = guarded_rail()
    reports(env, 1)
    env.step([1])[0][:] = 0
    assert controls(env, 1) == ["fallback"]


def test_monitors_of_the_world_wait_for_the_first_observation():
    env = shielded(
        gym.wrappers.TransformObservation(Rail(), lambda place: place + 5, None),
        fallback=retreat,
        monitors=[bt.Invariant("in range", lambda world: 4 < world.observation[0] < 6)],
    )
    env.reset()
    assert [report["monitor"] for report in reports(env, 1, 1, 1)] == ["", "", "in range"]


def test_a_shadow_monitor_is_reported_and_changes_nothing():
    still = bt.Invariant("still", lambda world: world.observation[0] == 0, shadow=True)
    report = reports(guarded_rail(monitors=[still]), 1, 1)[-1]
    assert (report["intervened"], report["monitor"], report["applied"]) == (False, "still", [1])


@pytest.mark.parametrize(
    ("fallback", "cause"),
    [(lambda place: [-2], r"\[-2.0\] is not in Box"), (lambda place: 1 / 0, "ZeroDivisionError")],
)
def test_with_no_command_the_step_raises_and_the_environment_stays_still(fallback, cause):
    env = guarded_rail(fallback=fallback)
    reports(env, 1, 1)
    with pytest.raises(bt.Error, match=f"sent no command.*{cause}.*give idle="):
        env.step([1])
    assert env.unwrapped.got == [1, 1]


@pytest.mark.parametrize(("idle", "applied"), [([0], 0), ("hold", 0.75)])
def test_with_no_command_the_idle_action_is_applied_and_reported(idle, applied):
    env = guarded_rail(fallback=lambda place: [-2], idle=idle)
    report = reports(env, 1, 0.75, 1)[-1]
    assert (report["control"], report["intervened"]) == ("idle", True)
    assert env.unwrapped.got == [1, 0.75, applied]


def test_the_fallback_acts_again_once_it_can_see():
    env = guarded_rail(fallback=lambda place: -place, idle=[0])
    env.unwrapped.is_blind = True
    reports(env, 1)
    env.unwrapped.is_blind = False
    assert controls(env, 1, 1) == ["idle", "fallback"]


def test_no_command_is_held_over_from_another_episode():
    env = guarded_rail(fallback=lambda place: [-2], idle="hold")
    reports(env, 1)
    env.reset()
    with pytest.raises(bt.Error, match="There is none to hold"):
        env.step([math.nan])


def test_a_command_that_the_actuator_never_got_is_not_applied():
    env = guarded_rail(idle=[0])
    env.simulator.script("act", bt.Busy("jammed"))
    [report] = reports(env, 1)
    assert (report["control"], env.unwrapped.got) == ("idle", [0])
    assert "jammed" in report["reason"]


def test_the_same_unit_drives_an_actuator_on_the_real_executive(tmp_path):
    got = []
    env = guarded_rail(actuator=got.append, period=0.5)
    with bt.Executive(env.unit, tmp_path / "rail.db") as executive:
        for place in (-50, 0.9):
            executive.send(env.signal([place], [1]))
            executive.wait_until_idle()
        panel = bt.timeline(executive, values=lambda world: world.observation[0]).figure.axes[1]
    assert [(speed.dtype, speed[0]) for speed in got] == [(np.float32, 1), (np.float32, -0.5)]
    assert -50 in panel.lines[0].get_ydata()


def test_on_an_executive_a_unit_with_no_actuator_does_not_pretend_to_act(tmp_path):
    env = guarded_rail()
    with bt.Executive(env.unit, tmp_path / "rail.db") as executive:
        executive.send(env.signal([-50], [1]))
        executive.wait_until_idle(0)
        assert "actuator=" in next(executive.ledger(kind="call.refused")).data["reason"]
        assert not [*executive.ledger(kind="call.done")]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"fallback": [0]}, r"fallback is \[0\]. Give a function"),
        ({"safe": None}, "needs both plant= and safe="),
        ({"safe": None, "plant": None}, "needs both plant= and safe="),
        ({"monitors": [retreat]}, "function is not a monitor"),
        ({"period": 0}, "period is zero"),
        ({"idle": [7]}, r"idle is \[7\], not in Box"),
        ({"idle": "keep"}, "idle is 'keep', not in Box"),
    ],
)
def test_a_wrong_setting_is_named(settings, problem):
    with pytest.raises(bt.Error, match=problem):
        guarded_rail(**settings)


@pytest.mark.parametrize(
    ("action", "problem"), [(1.0, r"shape is \(\), not \(1,\)"), (["left"], "holds a str")]
)
def test_what_is_no_action_at_all_is_an_error(action, problem):
    with pytest.raises(bt.Error, match=problem):
        guarded_rail().step(action)


def test_it_needs_one_environment_and_a_reset():
    unit = guarded_rail().unit
    with pytest.raises(bt.DefinitionError, match="wrap each one within it"):
        Shield(gym.vector.SyncVectorEnv([Rail]), unit)
    with pytest.raises(gym.error.ResetNeeded):
        Shield(Rail(), unit).step([0])


def test_without_gymnasium_the_extra_is_named():
    code = "import sys; sys.modules['gymnasium'] = None; import bt_exec.adapters.gymnasium"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "gymnasium is not installed. Install bt-exec with its 'gymnasium' extra" in ended.stderr


def test_a_role_that_rearms_needs_no_declaring():
    env = guarded_rail(back=bt.Rearm(role="pilot"))
    assert controls(env, 1, 1, 1, 0) == ["advanced", "advanced", "fallback", "fallback"]
