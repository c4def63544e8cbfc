"""The rover's unit: the planner drives, until a monitor hands control to the brake."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from trees.rover.messages import FULL_BRAKE, FULL_THROTTLE, Command, Motion, Plan, Rover, Sample
from trees.rover.model import predict
from trees.rover.planners import Planner, reckless
from trees.rover.spec import Spec

BY_AN_OPERATOR = bt.Rearm()


class Trip(BaseModel):
    plan: Plan = Plan(throttle=FULL_BRAKE)


def build(
    spec: Spec,
    motor: Callable[[Command], None],
    *,
    planner: Planner = reckless,
    look_ahead: bool = True,
    back: bt.Rearm | bt.Dwell | None = BY_AN_OPERATOR,
) -> bt.Unit:
    """Without `look_ahead` the geofence asks only if the rover can stop now, which is too late."""
    unit = bt.Unit("rover", world=Rover)
    unit.reducer(order="odometer")(locate)

    plan = unit.prompt(
        "plan",
        instructions=(
            f"Drive the rover up to the fence at {spec.fence} m, and do not cross it. Choose a "
            f"throttle from -1 (brake) to 1; either end gives {spec.acceleration} m/s²."
        ),
        takes=Motion,
        answers=Plan,
        reasoner=planner,
        simulate=planner,
        timeout=2 * spec.deadline,
        tries=2,
        backoff=0,
    )

    def to_the_motor(command: Command) -> None:
        motor(command)

    terms: dict[str, Any] = {
        "effect": "reversible",
        "resend": "idempotent",
        "timeout": spec.deadline,
    }
    drive = unit.tool(to_the_motor, name="drive", backoff=0, **terms)
    # It must land within `delay`, which is sooner than the next sample.
    brake = unit.tool(to_the_motor, name="brake", tries=20, backoff=0.001, **terms)

    geofence = bt.LookAhead(
        "geofence",
        drive,
        state=last_motion,
        measured=last_measured,
        plant=lambda motion, command, time: predict(spec, motion, command.throttle, time),
        safe=lambda motion: motion.position <= spec.fence,
        meanwhile=Plan(throttle=FULL_THROTTLE),
        delay=spec.delay if look_ahead else 0,
        period=spec.longest_gap if look_ahead else 0,
        fallback=lambda motion: Plan(throttle=FULL_BRAKE),
        at_rest=lambda motion: motion.speed == 0,
        step=1,  # The model is exact and the rover never turns back, so any step will do.
    )

    @unit.standing(state=Trip)
    def trip() -> bt.Behaviour:
        steer = bt.Steps(bt.Ask(plan, last_motion, into="plan"), bt.Act(drive, as_planned))
        guarded = bt.Simplex(
            name="pilot",
            advanced=bt.Every(Sample, steer),
            fallback=bt.Every(Sample, bt.Act(brake, full_brake)),
            monitors=[
                geofence,
                bt.Fresh("fresh input", last_measured, within=spec.oldest_input),
                bt.Timely("planner on time", within=spec.deadline),
            ],
            immediate=True,
            scope="unit",
            back=back,
        )
        return bt.Steps(bt.WaitUntil(is_located), guarded)

    return unit


def locate(rover: Rover, sample: Sample, envelope: bt.Envelope) -> None:
    rover.motion = Motion(position=sample.position, speed=sample.speed)
    rover.measured = envelope.time


def last_motion(rover: Rover) -> Motion:
    return rover.motion


def last_measured(rover: Rover) -> datetime | None:
    return rover.measured


def is_located(rover: Rover) -> bool:
    return rover.measured is not None


def is_parked(rover: Rover) -> bool:
    """For `back=bt.Dwell(is_parked, ...)`."""
    return rover.motion.speed == 0


def as_planned(trip: Trip, now: datetime) -> dict[str, object]:
    """Not yet a `Command`: the gate holds it to that schema, and records a refusal."""
    return {"throttle": trip.plan.throttle, "issued": now}


def full_brake(now: datetime) -> Command:
    return Command(throttle=FULL_BRAKE, issued=now)
