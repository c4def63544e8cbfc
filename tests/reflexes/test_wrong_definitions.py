import pytest

import bt_exec as bt
import reflexes
from tests.reflexes.rig import Bad, Good, new_unit, tool


def stop(unit, **changed):
    reflexes.emergency_stop(unit, "x", **{"pressed": Bad, "reset": Good, "closes": ()} | changed)


def watchdog(unit, **changed):
    reflexes.watchdog(unit, "x", **{"heartbeat": Good, "within": 1} | changed)


def breaker(unit, **changed):
    usual = {"failures": [Bad], "successes": [Good], "probe": bt.Act(tool(unit, "ping"))}
    reflexes.circuit_breaker(unit, "x", **usual | changed)


def capital(unit, **changed):
    usual = {"limit": 1, "committed": lambda world: world.exposure, "tools": [tool(unit, "buy")]}
    reflexes.capital_limit(unit, "x", **usual | changed)


@pytest.mark.parametrize(
    ("declare", "base"), [(stop, "Alarms"), (watchdog, "Heartbeats"), (breaker, "Circuits")]
)
def test_a_world_with_no_room_for_the_state_is_told_what_to_inherit(declare, base):
    with pytest.raises(bt.DefinitionError, match=f"reflex x: .* inherits from reflexes.{base}"):
        declare(bt.Unit("bare"))


@pytest.mark.parametrize(
    ("declare", "changed", "message"),
    [
        (stop, {"reset": Bad}, "one signal both sets and clears it"),
        (stop, {"closes": "moton"}, "no tool has the scope 'moton'"),
        (watchdog, {"within": 0}, "within is 0"),
        (watchdog, {"within": "5s"}, "within is '5s'"),
        (breaker, {"cool_down": float("nan")}, "cool_down is nan"),
        (breaker, {"threshold": 0}, "threshold is 0"),
        (capital, {"limit": float("inf")}, "limit is inf"),
        (capital, {}, "the gate cannot tell what buy commits"),
    ],
)
def test_a_wrong_parameter_is_named(declare, changed, message):
    unit = new_unit()
    with pytest.raises(bt.DefinitionError, match=f"reflex x: {message}"):
        declare(unit, **changed)
        bt.check(unit)
