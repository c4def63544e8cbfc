"""Whatever happens when, a robot never has two jobs, and none is left running."""

import random

import pytest

import bt_exec as bt
from tests.jobs.robot import Moved, declare, each_with, job
from tests.nodes.rig import Ended, Go, Set, alarm, seq, unless_alarm

RESENT = each_with(resend="idempotent", tries=50) | {"dock": {"resend": "idempotent", "tries": 50}}


class Receiver:
    """The robot's side. It takes each key once, and notes what it should never be asked."""

    def __init__(self, build):
        self._unit = lambda: declare(build, RESENT)[0]
        self.sim = bt.Simulator(self._unit(), manual=True)
        self.running, self.cancelled, self.faults, self._answers = {}, set(), [], {}

    def has_landed(self, flight):
        return flight.key in self._answers

    def land(self, flight):
        if not self.has_landed(flight):
            self._answers[flight.key] = self._do(flight.tool, flight.arguments)
        return self._answers[flight.key]

    def _do(self, tool, given):
        if tool in ("drive", "dock") and self.running:
            self.faults.append(f"{tool} while {self.running} runs")
        if tool == "drive":
            self.running[name := f"j{len(self._answers)}"] = given.to
            return name
        if tool == "steer" and given.job in self.running:
            self.running[given.job] = given.to
        if tool == "halt":
            self.cancelled.add(given.job)
        return None

    def answer(self, flight):
        self.sim.end(flight, self.land(flight))

    def end(self, name, ok):
        del self.running[name]
        self.sim.send(Ended(job=name, ok=ok))

    def crash(self, *, landing):
        for flight in self.sim.in_flight() if landing else ():
            self.land(flight)
        self.sim.restart(self._unit())

    def steps(self):
        """Behave well until nothing is left to do, and yield before each step."""
        for _ in range(40):
            if flights := self.sim.in_flight():
                yield
                if flights[0] in self.sim.in_flight():
                    self.answer(flights[0])
            elif stopping := sorted(self.cancelled & self.running.keys()):
                yield
                self.end(stopping[0], ok=False)
            elif self.sim.due and (self.sim.due - self.sim.now).total_seconds() <= 300:
                self.sim.step()
            else:
                return


def patient(t, **given):
    return job(t, cancel_within="10d", **given)


def story(robot):
    """It is started, steered, preempted, started anew, and cancelled."""
    sim = robot.sim
    for signal in (
        Go(),
        *(Set(values=v) for v in ({"goal": 2}, {"alarm": True}, {"alarm": False})),
    ):
        sim.send(signal)
        yield from robot.steps()
        yield
    assert [*robot.running.values()] == [2]
    sim.cancel("r1", by="olga")
    yield from robot.steps()


def dock_on_alarm(t):
    docked = bt.Steps(bt.Act(t.dock), bt.WaitUntil(lambda: False), name="docked")
    return bt.Fallback(seq(bt.Condition(alarm), docked), patient(t))


@pytest.mark.parametrize("landing", [True, False])
@pytest.mark.parametrize("point", range(12))
def test_a_crash_at_any_point_changes_nothing(point, landing):
    robot = Receiver(dock_on_alarm)
    for now, _ in enumerate(story(robot)):
        if now == point:
            robot.crash(landing=landing)
    assert now >= point
    assert (robot.sim.run("a").status, robot.running, robot.faults) == ("cancelled", {}, [])
    landed = [attempt.tool for attempt in {a.key: a for a in robot.sim.attempts}.values()]
    assert landed == ["drive", "steer", "halt", "dock", "drive", "halt"]


def in_a_simplex(t):
    return bt.Simplex(
        advanced=bt.Every(1, patient(t)),
        monitors=[bt.Invariant("calm", lambda world: not world.alarm)],
        fallback=bt.Steps(bt.Act(t.dock), bt.WaitUntil(lambda: False)),
        back=bt.Dwell(lambda world: not world.alarm, 1),
    )


def for_ever(work):
    return bt.Retry(None, bt.Repeat(None, work, every=1), pause=1)


TREES = {
    "preempted": lambda t: for_ever(dock_on_alarm(t)),
    "in a loop": lambda t: bt.Retry(None, unless_alarm(bt.Every(1, patient(t))), pause=1),
    "in a saga": lambda t: for_ever(unless_alarm(bt.Saga(patient(t)))),
    "in a simplex": in_a_simplex,
    "cleaned up": lambda t: for_ever(unless_alarm(bt.Finally(patient(t), bt.Act(t.dock)))),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("build", TREES.values(), ids=TREES)
def test_on_a_random_day_the_robot_has_one_job_and_ends_with_the_newest_goal(build, seed):
    robot, chance = Receiver(build), random.Random(seed)
    sim = robot.sim
    sim.send(Go())
    for _ in range(80):
        flights, names = sim.in_flight(), sorted(robot.running)
        match chance.randrange(10):
            case 0 | 1 | 2 if flights:
                robot.answer(chance.choice(flights))
            case 3 if flights and not robot.has_landed(flight := chance.choice(flights)):
                sim.end(flight, bt.Busy("later"))
            case 4:
                sim.send(Set(values={"alarm": chance.random() < 0.4}))
            case 5:
                sim.send(Set(values={"goal": chance.randrange(3)}))
            case 6 if names:
                robot.end(names[0], ok=chance.random() < 0.5)
            case 7 if names:
                sim.send(Moved(job=names[0], left=1))
            case 8 if chance.random() < 0.3:
                robot.crash(landing=chance.random() < 0.5)
            case _:
                sim.advance(1)
    sim.send(Set(values={"alarm": False, "goal": 7}))
    list(robot.steps())
    assert [*robot.running.values()] == [7]
    sim.cancel("r1", by="olga")
    list(robot.steps())
    assert (sim.run("a").status, robot.running, robot.faults) == ("cancelled", {}, [])
    assert bt.check_replay(declare(build, RESENT)[0], sim).difference is None


def test_on_the_real_executive_a_cancel_outlives_a_restart(tmp_path):
    made, results, path = [], {"drive": "j1"}, tmp_path / "robot.db"

    def unit():
        built, t = declare(dock_on_alarm)
        for tool in (t.drive, t.steer, t.halt, t.dock):
            tool.function = lambda name=tool.name, **_: made.append(name) or results.get(name)
        return built

    def tell(*signals):
        with bt.Executive(unit(), path) as executive:
            for signal in signals:
                executive.send(signal)
                executive.wait_until_idle()
            return executive.state("a")

    state = tell(
        Go(), Moved(job="j1", left=4), Set(values={"goal": 2}), Set(values={"alarm": True})
    )
    assert (made, state.moved.left) == (["drive", "steer", "halt"], 4)
    tell(Ended(job="j1", ok=False), Set(values={"alarm": False}), Ended(job="j1"))
    assert (made[3:], bt.Store(path).run("a").status) == (["dock", "drive"], "succeeded")
