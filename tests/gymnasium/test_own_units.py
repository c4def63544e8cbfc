from typing import Any

import numpy as np
import pytest
from pydantic import BaseModel, ConfigDict

import bt_exec as bt
from bt_exec.adapters.gymnasium import Shield
from tests.gymnasium.rig import Rail, controls, reports


class Track(BaseModel):
    place: float = 0


class Located(bt.Signal, type="located"):
    place: float


class Wished(bt.Signal, type="wished"):
    speed: float


class Stepped(bt.Signal, type="stepped"):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    observation: np.ndarray
    action: np.ndarray


def two_signals(observation, action):
    return [Located(place=observation[0]), Wished(speed=action[0])]


def cart(*, limit=1.0, alarm=9.0, **settings: Any):
    """It has names of its own, two signals, a rule, a tool that is no command, and a reflex."""
    unit = bt.Unit("cart", world=Track)

    @unit.reducer
    def locate(track: Track, located: Located) -> None:
        track.place = located.place

    @unit.tool(effect="reversible", resend="idempotent", scope="wheels")
    def drive(speed: float) -> None: ...

    @unit.tool(effect="reversible", resend="idempotent")
    def reverse() -> None: ...

    @unit.tool(effect="reversible", resend="idempotent")
    def blink() -> None: ...

    unit.rule(drive, name="gently")(lambda arguments: arguments.speed < 0.9)
    unit.reflex(
        "alarm", when=lambda world: world.place > alarm, closes="wheels", do=bt.Act(reverse)
    )

    @unit.standing()
    def go() -> bt.Behaviour:
        obey = bt.Steps(bt.Act(drive, lambda sample: {"speed": sample.speed}), bt.Act(blink))
        return bt.Simplex(
            advanced=bt.Every(Wished, obey),
            fallback=bt.Every(Located, bt.Act(reverse)),
            monitors=[bt.Invariant("short of the wall", lambda world: world.place < limit)],
            immediate=True,
            scope="unit",
        )

    commands = {drive: lambda command: [command.speed], "reverse": lambda _: [-1]}
    env = Shield(Rail(), unit, **{"signal": two_signals, "commands": commands} | settings)
    env.reset()
    return env


def test_a_unit_keeps_its_own_signals_and_tools():
    env = cart(limit=0.5)
    report = reports(env, 0.5, 0.5, 0.5)[-1]
    assert env.unwrapped.got == [0.5, 0.5, -1]
    assert (report["control"], report["monitor"]) == ("fallback", "short of the wall")
    env.reset()
    assert controls(env, 0.5) == ["advanced"]


def test_a_rule_of_the_gate_is_reported_as_the_reason():
    [report] = reports(cart(), 1)
    assert (report["control"], report["monitor"]) == ("fallback", "advanced side")
    assert "gently" in report["reason"]


def test_a_reflex_is_reported_by_its_name():
    report = reports(cart(alarm=0.1), 0.5, 0.5)[-1]
    assert (report["control"], report["monitor"], report["applied"]) == ("reflex", "alarm", [-1])


def test_a_command_outside_the_space_is_not_applied():
    env = cart(commands={"drive": lambda command: [10 * command.speed]})
    with pytest.raises(bt.Error, match=r"the command of drive is \[5.0\], not in Box"):
        env.step([0.5])
    assert env.unwrapped.got == []


def test_the_usual_names_need_no_settings_and_nan_is_never_applied():
    unit = bt.Unit("plain")

    @unit.tool(effect="reversible", resend="idempotent")
    def move(action: np.ndarray) -> None: ...

    @unit.standing()
    def halve() -> bt.Behaviour:
        return bt.Every(Stepped, bt.Act(move, lambda sample: {"action": sample.action / 2}))

    env = Shield(Rail(), unit)
    env.reset()
    [report] = reports(env, 1)
    assert (report["control"], report["intervened"]) == ("advanced", True)
    with pytest.raises(bt.Error, match=r"sent no command.*NaN"):
        env.step([np.nan])
    assert env.unwrapped.got == [0.5]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"signal": None}, "takes no signals with the fields observation and action"),
        ({"signal": Wished}, "Give a function of an observation and an action"),
        ({"signal": lambda observation, action: {}}, "Return one bt.Signal or several"),
        ({"signal": lambda observation, action: Wished()}, "does not fit Wished: speed"),
        ({"commands": None}, "no tool with an effect that takes an action"),
        ({"commands": ["drive"]}, "Map each tool to a function"),
        ({"commands": {"fly": abs}}, "'fly'. The tools of 'cart' are: "),
    ],
)
def test_a_unit_that_does_not_fit_says_how(settings, problem):
    with pytest.raises(bt.Error, match=problem):
        cart(**settings).step([0])
