"""Law 17: a proposal is tried on the plant for the period, the input's age and the delay."""

from datetime import timedelta
from itertools import product
from types import SimpleNamespace

import pytest

import bt_exec as bt
from tests.assurance.rig import boom


def moves(position, command, time):
    """A command is a speed."""
    return position + float(command.item) * time.total_seconds()


def fenced(r, advanced=None, **options):
    usual = {
        "state": lambda world: world.level,
        "measured": lambda world: world.measured,
        "plant": moves,
        "safe": lambda position: position <= 100,
        "period": 2,
    }
    monitor = bt.LookAhead("fence", r.drive, **usual | options)
    return r.tree(r.simplex(advanced or bt.Act(r.drive), monitor))


def reasons(r):
    return [entry["reason"] for entry in r.entries("simplex.switched")]


@pytest.mark.parametrize(("period", "age", "delay"), [*product([0.5, 2], [0, 0.25], [0, 1])])
def test_law_17_the_horizon_is_exactly_the_period_plus_the_age_plus_the_delay(
    r, period, age, delay
):
    horizon = period + age + delay
    fenced(r, period=period, delay=delay).set(level=100 - horizon).sample().advance(age)
    assert r.go("1", "1.000001").items(r.drive) == ["1"]
    [switched] = r.entries("simplex.switched")
    assert (switched["evidence"]["horizon"], switched["evidence"]["in"]) == (horizon, horizon)


def test_the_evidence_says_where_the_plant_would_be(r):
    [switched] = fenced(r).set(level=90).sample().go("6").entries("simplex.switched")
    assert switched["evidence"] == {"from": 90, "horizon": 2, "reaches": 102, "in": 2}
    assert switched["proposal"]["arguments"] == {"item": "6"}


def test_the_age_is_taken_when_the_call_gets_its_slot(r):
    fenced(r).start(slots=1).script(r.drive, bt.After(5)).set(level=94).sample()
    assert r.go("0", "1").advance(60).items(r.drive) == ["0"]


def test_a_try_after_a_backoff_is_judged_on_its_new_age(r):
    fenced(r).script(r.drive, bt.Busy("later")).set(level=98).sample().go("1").advance(60)
    assert r.timeline == [(0, "drive"), (1, "tell")]


def test_the_blind_time_runs_under_the_worst_command(r):
    fenced(r, delay=1, meanwhile=SimpleNamespace(item="10")).set(level=88).sample()
    assert r.go("1", "1.5").items(r.drive) == ["1"]


def test_a_proposal_that_would_come_back_from_beyond_the_fence_is_refused(r):
    fenced(r, delay=1, meanwhile=SimpleNamespace(item="10")).set(level=95).sample()
    assert r.go("-50").calls == ["tell"]


def test_a_time_ahead_of_the_clock_does_not_shorten_the_horizon(r):
    fenced(r, measured=lambda world: world.measured + timedelta(seconds=1)).set(level=99).sample()
    assert r.go("1").calls == ["tell"]


def test_with_no_input_the_proposal_is_refused(r):
    assert reasons(fenced(r).go("0")) == ["fence: there is no input yet"]


def test_other_tools_are_not_its_concern(r):
    assert fenced(r, bt.Act(r.brake)).go("1000").calls == ["brake"]


def coasts(state, command, time):
    """The state is a position and a speed. The brake takes 1 off the speed before each step."""
    position, speed = state
    speed = speed - 1 if command == "brake" else float(command.item)
    return position + speed * time.total_seconds(), speed


def rolling(r, **options):
    usual = {
        "state": lambda world: (world.level, 0),
        "plant": coasts,
        "safe": lambda state: state[0] <= 100,
        "period": 1,
        "fallback": lambda state: "brake",
        "at_rest": lambda state: state[1] <= 0,
    }
    return fenced(r, **usual | options).set(level=90).sample()


def test_a_roll_out_refuses_a_safe_step_from_which_the_fallback_cannot_recover(r):
    assert rolling(r).go("4", "5").items(r.drive) == ["4"]
    assert reasons(r) == ["fence: after the proposal, the fallback could not keep it safe"]
    assert r.entries("simplex.switched")[0]["evidence"]["reaches"] == [102, 3]


def test_a_dict_reaches_the_plant_as_the_tools_arguments(r):
    options = {"meanwhile": {"item": "10"}, "fallback": lambda level: {"item": "-50"}}
    fenced(r, delay=1, at_rest=lambda level: level < 50, **options).set(level=88).sample()
    assert r.go("1", "1.5").items(r.drive) == ["1"]
    assert reasons(r) == ["fence: the proposal leads to an unsafe state"]


def test_a_dict_that_does_not_fit_the_tool_is_a_definition_error(r):
    with pytest.raises(bt.DefinitionError, match="meanwhile does not fit drive"):
        fenced(r, meanwhile={"speed": 1}).start()


def test_a_roll_out_takes_steps_of_its_own_length(r):
    assert rolling(r, step=0.5).go("5", "6").items(r.drive) == ["5"]


def test_a_roll_out_that_never_rests_is_a_breach(r):
    rolling(r, at_rest=lambda state: False, max_steps=7).go("1")
    assert reasons(r) == ["fence: the fallback is not at rest after 7 steps"]


def test_a_roll_out_may_use_all_of_its_steps(r):
    assert rolling(r, max_steps=3).go("3", "4").items(r.drive) == ["3"]


@pytest.mark.parametrize("speed", ["nan", "inf", "fast"])
def test_law_6_a_proposal_that_is_no_number_is_refused(r, speed):
    assert fenced(r, safe=lambda position: not position > 100).sample().go(speed).calls == ["tell"]


@pytest.mark.parametrize("part", ["state", "measured", "plant", "safe", "fallback", "at_rest"])
def test_law_6_any_part_of_the_model_that_raises_is_a_breach(r, part):
    assert rolling(r, **{part: boom}).go("1").calls == ["tell"]


def test_law_6_nan_inside_a_state_of_a_plain_class_is_a_breach(r):
    def plant(state, command, time):
        return SimpleNamespace(x=moves(state.x, command, time))

    fenced(r, state=lambda w: SimpleNamespace(x=w.level), plant=plant, safe=lambda s: not s.x > 100)
    assert r.sample().go("nan").calls == ["tell"]


def test_a_plant_that_works_in_place_does_not_change_the_evidence(r):
    def plant(state, command, time):
        state[0] = moves(state[0], command, time)
        return state

    fenced(r, state=lambda world: [world.level], plant=plant, safe=lambda state: state[0] <= 100)
    assert r.sample().go("60").entries("simplex.switched")[0]["evidence"]["from"] == [0]
