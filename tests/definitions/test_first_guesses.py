"""What people write before they have read the manual works, or is refused. It never misleads."""

import pytest
from py_trees import behaviours
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import count, done


class Built(bt.Signal, type="built"):
    version: str
    env: str = "prod"


class Service(BaseModel):
    error_rate: float = 0


def deploy(version: str, env: str) -> None: ...
def inspect(service: Service) -> None: ...


@pytest.fixture
def unit():
    return bt.Unit("deploy", world=Service, roles={"ops": ["olga"]})


def release(unit, root, **keywords):
    unit.tree(on=Built, name="release", **keywords)(lambda: root)
    sim = bt.Simulator(unit)
    sim.send(Built(version="v2"))
    return sim


@pytest.mark.parametrize(
    ("declare", "advice"),
    [
        (lambda u: u.tool(deploy, grant=lambda env: env != "prod"), "read arguments.env"),
        (lambda u: u.rule(u.tool(deploy, grant=True))(lambda env: env != "x"), "arguments.env"),
        (lambda u: u.reflex("r", when=lambda error_rate: error_rate > 1), "read world.error_rate"),
        (lambda u: release(u, bt.Wait(1), when=lambda env: env != "prod"), "read signal.env"),
        (lambda u: u.reflex("r", when=lambda signal: signal.rate > 1), "'signal' that matches no"),
        (lambda u: release(u, bt.Act(u.tool(deploy, grant=lambda state: state.ok))), "no state"),
    ],
)
def test_a_parameter_never_gets_something_other_than_its_name_says(unit, declare, advice):
    with pytest.raises(bt.DefinitionError, match=advice):
        declare(unit)
        bt.check(unit)


def test_a_tools_argument_is_not_taken_for_the_nodes_version(unit):
    with pytest.raises(bt.DefinitionError, match=r"as a dict: \{'version': 'v1'"):
        release(unit, bt.Act(unit.tool(deploy, grant=True), version="v1"))


def test_a_tool_that_asks_for_the_world_does_not_get_its_defaults(unit):
    with pytest.raises(bt.DefinitionError, match="a tool sees only its arguments"):
        release(unit, bt.Act(unit.tool(inspect, effect="none")))


def test_a_reducer_that_returns_a_new_world_is_told_so(unit):
    unit.reducer(on=Built)(lambda world: Service(error_rate=1))
    reply = bt.Simulator(unit).send(Built(version="v2"))
    assert "failed: it returned a new Service. Change the given one in place." in reply.detail


def test_plain_leaves_that_share_a_name_keep_their_own_values(unit):
    twins = [behaviours.TickCounter("count", ticks, bt.Status.SUCCESS) for ticks in (1, 3)]
    sim = release(unit, bt.Steps(*twins), poll=1)
    sim.advance(3)
    assert sim.run("r1").status != "succeeded"
    sim.advance(1)
    assert sim.run("r1").status == "succeeded"


def test_a_definition_takes_lengths_of_time_as_the_simulator_does(unit):
    cap = unit.budget("deploys", limit=5, per="1d")
    approval = bt.Approval("ops", within="1h30m")
    tool = unit.tool(deploy, approval=approval, timeout="2m", backoff="0.5s", spends={cap: 1})
    unit.require("calm", count(done(tool), within="1h") <= 3, on=[tool])
    sim = release(unit, bt.Deadline("2d", bt.Steps(bt.Wait("10m"), bt.Act(tool))))
    assert "10 min" in str(bt.draw(unit))
    sim.advance(599)
    assert not sim.approvals()
    sim.advance(1)
    assert f"{sim.approvals()[0].expires:%H:%M}" == "01:40"


@pytest.mark.parametrize("around", [bt.Saga, bt.Steps])
def test_a_picture_promises_an_undo_only_beneath_a_saga(unit, around):
    undo = unit.tool(deploy, name="withdraw", effect="reversible")
    release(unit, around(bt.Act(unit.tool(deploy, undo=undo))))
    assert ("undone by withdraw" in str(bt.draw(unit))) == (around is bt.Saga)
