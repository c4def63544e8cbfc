"""What needs a person is a signal."""

from decimal import Decimal

import pytest
from pydantic import SecretStr

import bt_exec as bt
from reflexes.webhook import NOTICES
from tests.people.rig import HOUR, Asked, Desk


def listening(kinds=NOTICES, **terms):
    desk = Desk(**terms)
    desk.heard = []

    @desk.unit.tool(grant=True)
    def tell(text: str) -> None: ...

    def note(signal):
        desk.heard.append(signal)
        return True

    for kind in kinds:
        tree = desk.unit.tree(on=kind, when=note, name=kind.__name__)
        tree(lambda: bt.Act(tell, lambda signal: {"text": signal.text}))
    desk.tell = tell
    return desk


def told(desk):
    return [attempt.arguments.text for attempt in desk.sim.attempts if attempt.tool == "tell"]


def test_a_request_opens_passes_and_is_about_to_expire():
    desk = listening()
    approval = bt.Approval("finance", within=4 * HOUR, people=2, passes_to="cfo", reason="Big")
    desk.start(desk.paying(approval), source="fay").approve()
    id = desk.request.id
    desk.sim.advance(4 * HOUR)
    assert told(desk) == [
        "r1: finance is asked to approve pay by 2026-01-01 04:00 UTC (Big).",
        "r1: cfo is asked to approve pay by 2026-01-01 04:00 UTC (Big).",
        "r1: time is running out for finance to approve pay by 2026-01-01 04:00 UTC (Big).",
        "r1: time is running out for cfo to approve pay by 2026-01-01 04:00 UTC (Big).",
        "r1: the run of job has failed (pay was refused (approval): only fiona approved in time, "
        "and it needs 2 people).",
    ]
    people = [["fiona", "frank"], ["carla"], ["frank"], ["carla"]]
    assert [notice.people for notice in desk.heard[:4]] == people
    assert desk.heard[0].link == f"console/#inbox?request={id}"
    assert desk.replays()


def test_nobody_is_warned_of_a_request_that_is_answered():
    desk = listening([bt.RequestExpiring])
    desk.start(desk.paying(bt.Approval("finance"))).approve()
    desk.sim.advance("2d")
    assert desk.heard == []


def test_a_warning_and_a_passing_at_one_instant_both_come():
    desk = listening([bt.RequestExpiring, bt.RequestOpened])
    desk.start(desk.paying(bt.Approval("finance", within=4, passes_to="cfo", passes_after=3)))
    desk.sim.advance(10)
    assert len(desk.heard) == 4


def test_new_code_that_listens_is_warned_of_requests_that_are_open():
    desk, new = Desk(), listening([bt.RequestExpiring])
    desk.start(desk.paying(bt.Approval("finance", within=HOUR)))
    desk.sim.restart(new.define(new.paying(bt.Approval("finance", within=HOUR))))
    desk.sim.advance(HOUR - 1)
    assert len(new.heard) == 1


def test_a_call_in_doubt_shows_no_secret():
    desk = listening(grant=True, tries=1)
    payment = {"amount": Decimal(5), "pin": SecretStr("hunter2-hunter2")}
    desk.start(bt.Act(desk.pay, payment), manual=[desk.pay])
    desk.sim.end(desk.sim.in_flight()[0], bt.Unknown(landed=True))
    [notice] = desk.heard
    assert ((notice.call,), notice.tool) == (desk.sim.run("r1").in_doubt, "pay")
    assert "hunter2" not in repr(notice) and notice.link == "console/#run?name=r1"


def test_an_escalation_is_told_once():
    desk = listening()
    release = desk.unit.tool(lambda: None, name="release", effect="reversible")
    hold = desk.unit.tool(lambda: None, name="hold", undo=release)
    desk.start(bt.Saga(bt.Steps(bt.Act(hold), bt.Wait(1), bt.Condition(lambda: False))))
    desk.sim.script(release, bt.Refused("no"))
    desk.sim.advance(1)
    assert [type(notice) for notice in desk.heard] == [bt.RunEscalated]


@pytest.mark.parametrize(("scope", "run"), [("run", "r1"), ("unit", None)])
def test_a_switch_is_told(scope, run):
    desk = listening()
    failing = bt.Condition(lambda: False)
    desk.start(bt.Simplex(advanced=failing, fallback=bt.Wait(1), scope=scope, name="guard"))
    assert [(notice.switch, notice.run) for notice in desk.heard] == [("guard", run)]


def test_a_notifier_in_trouble_does_not_tell_of_that_for_ever():
    desk = listening()
    sim = desk.sim = bt.Simulator(desk.define(desk.paying(bt.Approval("finance"))))
    sim.script(desk.tell, *[bt.Unknown(landed=False), bt.Refused("no")] * 20)
    sim.send(Asked())
    assert [run.tree for run in sim.runs()] == ["job", "RequestOpened", "CallInDoubt", "RunFailure"]


def test_nobody_else_can_send_one():
    desk = listening()
    desk.start(bt.Wait(1))
    assert desk.sim.send(bt.Switched(switch="x"), source="bt-exec").reason == "unauthorised"
