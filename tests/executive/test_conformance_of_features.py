"""Each feature does the same on every driver. tests/temporalio plays them too."""

import pytest
from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt
from tests.chats.desk import Wrote, desk
from tests.executive.parts import Alarm, Job, new_unit, on_each_job
from tests.executive.test_conformance import DRIVERS
from tests.gateway.bank import bank


class Sample(bt.Signal, type="sample"):
    speed: int


class Ended(bt.Signal, type="ended"):
    trip: str
    arrived: bool


class Leg(BaseModel):
    name: str


def sends(*signals):
    def play(driver, come_to_rest):
        for number, signal in enumerate(signals):
            driver.send(signal, id=str(number))
            come_to_rest()

    return play


def stale_command(called):
    unit, did = new_unit(called), []

    @unit.tool(effect="reversible", resend="idempotent", scope="wheels")
    def drive(speed: int) -> None:
        did.append(speed)

    unit.reflex("alarm", when=lambda site: site.alarm, closes="wheels")
    on_each_job(unit, lambda: bt.Every(Sample, bt.Act(drive, lambda sample: sample)))
    one, two, three = (Sample(speed=speed) for speed in (1, 2, 3))
    return unit, did, sends(Job(name="a"), one, Alarm(), two, three, Alarm(on=False)), [1, 3]


def reacting_subtree(called):
    unit, did = new_unit(called), []

    @unit.tool(effect="reversible", resend="idempotent")
    def ring(name: str) -> None:
        did.append(name)

    def build():
        calm = bt.Fallback(bt.Condition(lambda world: not world.alarm), bt.Act(ring))
        watch = Sequence("watch", memory=False, children=[calm, bt.WaitUntil(lambda: False)])
        return bt.Subtree(watch, state=Leg, inputs=lambda signal: {"name": signal.name})

    alarms = [Alarm(), Alarm(on=False), Alarm()]
    return on_each_job(unit, build), did, sends(Job(name="a"), *alarms), ["a", "a"]


def retried_job(called):
    unit, did = new_unit(called), []

    @unit.tool(effect="reversible", resend="same-key")
    def go(call: bt.Call) -> str:
        did.append(f"T{len(did)}")
        return did[-1]

    match = {"trip": lambda result: result}
    trip = bt.WaitForJob(go, ended=Ended, match=match, succeeded=lambda ended: ended.arrived)
    ends = Ended(trip="T0", arrived=False), Ended(trip="T1", arrived=True)
    unit = on_each_job(unit, lambda: bt.Retry(2, trip, pause=0))
    return unit, did, sends(Job(name="a"), *ends), ["T0", "T1"]


def gateway(called):
    it = bank(called, lambda it, node: bt.Saga(node))

    def play(driver, come_to_rest):
        with pytest.raises(bt.Pending):
            driver.session(by="bot", wait=0).call("pay", amount=500)
        come_to_rest()
        driver.approve(driver.approvals()[0].id, by="fiona")
        come_to_rest()
        session = driver.session(by="bot")
        assert session.call("pay", amount=500).amount == 500
        assert session.call("reserve", item="x") == "held x"
        session.close("changed its mind")
        with pytest.raises(bt.RunFailed, match="changed its mind"):
            driver.result("bot")

    return it.unit, it.effects, play, ["pay 500 A", "reserve x", "release x"]


def chat(called):
    it = desk(called=called, permission="ask", asks=bt.Confirmation(lambda: "Sure?"))
    texts = ["hello", "cancel 7", "no", "cancel 8", "yes"]
    said = ["re hello", "Sure?", "re no", "Sure?", "cancel done"]
    return it.unit, it.said, sends(*(Wrote(text=text) for text in texts)), said


def decisions(called):
    unit, did = bt.Unit(called, roles={"finance": ["fiona", "frank"]}), []

    @unit.tool(approval=bt.Approval("finance", people=2, edits="name"))
    def buy(name: str) -> None:
        did.append(f"buy {name}")

    @unit.tool(grant=True)
    def tell(people: list[str]) -> None:
        did.append(f"tell {' and '.join(people)}")

    unit.tree(on=bt.RequestOpened, name="telling")(lambda: bt.Act(tell))

    def play(driver, come_to_rest):
        sends(Job(name="a"))(driver, come_to_rest)
        for by, arguments in [("fiona", {"name": "b"}), ("frank", None)]:
            driver.approve(driver.approvals()[0].id, by=by, reason="fine", arguments=arguments)
            come_to_rest()

    on_each_job(unit, lambda: bt.Act(buy))
    return unit, did, play, ["tell fiona and frank", "tell frank", "buy b"]


FEATURES = [stale_command, reacting_subtree, retried_job, gateway, chat, decisions]


def play(feature, driving, folder, called="features"):
    unit, did, act, expected = feature(called)
    with driving(unit, folder) as (driver, come_to_rest):
        act(driver, come_to_rest)
    assert did == expected
    assert bt.check_replay(unit, driver).difference is None
    kinds = [entry.kind for entry in driver.ledger(run="r1") if entry.kind != "run.ticked"]
    return [run.status for run in driver.runs()], kinds


@pytest.mark.parametrize("feature", FEATURES)
def test_every_driver_gives_the_same_effects_outcome_and_entries(tmp_path, feature):
    first, *others = (play(feature, driving, tmp_path) for driving in DRIVERS)
    assert others == [first] * len(others)
