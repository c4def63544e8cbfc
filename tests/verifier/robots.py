"""Small units with control loops, reactions, subtrees and repairs."""

from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt


class Sample(bt.Signal, type="sample"):
    speed: int


class Door(bt.Signal, type="door"):
    is_open: bool


class Hall(BaseModel):
    is_open: bool = False
    speed: int = 0


class Arm(BaseModel):
    speed: int = 0


def robot():
    unit = bt.Unit("robot", world=Hall)

    @unit.reducer
    def see(hall: Hall, door: Door):
        hall.is_open = door.is_open

    return unit


def command(unit, name, **terms):
    def function(speed: int = 0) -> None: ...

    usual = {"effect": "reversible", "resend": "idempotent", "tries": 2}
    return unit.tool(function, name=name, **usual | terms)


def payment(unit):
    return command(unit, "pay", effect="irreversible", grant=True)


def set_speed(world: Hall, arguments):
    world.speed = arguments.speed


def on_sample(tool):
    return bt.Act(tool, lambda sample: sample)


def standing(unit, root, *signals, state=None, **bounds):
    unit.standing(state, name="main")(lambda: root)
    return bt.Examples(unit, signals=[*signals], **bounds)


def samples(*speeds):
    return [Sample(speed=speed) for speed in speeds]


def doors(*states):
    return [Door(is_open=bool(state)) for state in states]


def control_loop(**bounds):
    """Backoffs meet newer samples and a deadline."""
    unit = robot()
    turn = bt.Deadline(0.5, on_sample(command(unit, "drive")))
    return standing(unit, bt.Every(Sample, turn), samples(1, 2), **bounds)


def shield(**bounds):
    """A repair, a second try, `Retry-After`, a closed scope, and a fallback's loop."""
    unit = robot()
    drive = command(unit, "drive", changes=set_speed, scope="motors")
    unit.reflex("open", when=lambda world: world.is_open, closes="motors")
    slow = bt.Invariant("slow", lambda world: world.speed < 5, repair=lambda: {"speed": 4})
    root = bt.Simplex(
        advanced=bt.Every(Sample, bt.Retry(2, bt.Deadline(3, on_sample(drive)))),
        fallback=bt.Every(Sample, bt.Act(command(unit, "brake"), {})),
        monitors=[slow],
        immediate=True,
    )
    results = {drive: [None, bt.Busy(retry_after=2)]}
    return standing(unit, root, samples(9, 2), doors(1, 0), results=results, **bounds)


def door(*, pays=False, again=False, **bounds):
    """A condition, or else act."""
    unit = robot()
    steps = [bt.Act(command(unit, "push"), {})]
    steps += [bt.Act(payment(unit), {}, again=again)] if pays else []
    ensure = bt.Fallback(bt.Condition(lambda world: world.is_open), bt.Steps(*steps))
    root = Sequence("enter", memory=False, children=[ensure, bt.Wait(60)])
    return standing(unit, root, doors(1, 0, 1, 0), **bounds)


def two_arms(**bounds):
    """Subtrees side by side, whose writes a saga takes back."""
    unit = robot()
    grasp = command(unit, "grasp", undo=command(unit, "drop"))

    def arm(speed):
        faster = bt.Update(lambda state: setattr(state, "speed", state.speed + 1))
        steps = bt.Repeat(2, bt.Steps(faster, bt.Act(grasp)))
        ends = {"inputs": {"speed": speed}, "outputs": {"speed": "speed"}}
        return bt.Subtree(steps, state=Arm, **ends, name=f"arm {speed}")

    root = bt.Retry(2, bt.Saga(bt.Parallel(arm(10), arm(20))))
    return standing(unit, root, state=Arm, **bounds)


def paying_loop(**bounds):
    """A command beside a payment that is then marked as made."""
    unit = robot()
    drive, mark = command(unit, "drive", tries=1), command(unit, "mark")
    job = bt.Steps(on_sample(payment(unit)), bt.Wait(1), on_sample(mark))
    return standing(
        unit, bt.Every(Sample, bt.Parallel(on_sample(drive), job)), samples(1, 2), **bounds
    )
