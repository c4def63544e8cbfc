"""An alarm goes ahead of the backlog only where that changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.kernel.build.program import program_of
from bt_exec.server.footprints import footprints
from tests.executive.parts import Hold, entries, finish, until
from tests.refund_desk.signals import event
from tests.server.rig import served
from trees import refund_desk


class Order(bt.Signal, type="order"):
    pass


class Alarm(bt.Signal, type="alarm", source="security"):
    pass


class AllClear(bt.Signal, type="clear"):
    pass


class Site(BaseModel):
    alarm: bool = False
    orders: int = 0


def clear(site: Site):
    site.alarm = False


def clear_through_a_helper(site: Site):
    clear(site)


def site(clearing=clear, alarm_order=None, clear_order=None):
    unit = bt.Unit("site", world=Site)

    @unit.reducer(on=Order)
    def count(site: Site):
        site.orders += 1

    @unit.reducer(on=Alarm, order=alarm_order, protective=bool(alarm_order))
    def sound(site: Site):
        site.alarm = True

    unit.reducer(on=AllClear, order=clear_order)(clearing)
    unit.tool(lambda: None, name="work", effect="reversible", scope="work")
    unit.reflex("stop", when=lambda site: site.alarm, relies_on=Alarm, closes="work")
    return unit


@contextmanager
def after_a_backlog(unit, folder, *requests, **settings):
    """The server gets the requests in this order while its executive takes nothing."""
    hold = Hold(unit)
    with served(unit, folder, **settings) as api, ThreadPoolExecutor(len(requests)) as pool:
        hold.take(api.executive)
        answers, sent = [], 0
        for signals in requests:
            answers.append(pool.submit(api.send, signals))
            sent += len(signals)
            until(lambda sent=sent: api.service.backlog.waiting == sent)
        hold.release()
        assert {answer.result().status for answer in answers} == {202}
        yield api.executive


def some(count, kind, source):
    return [event(kind, source) for _ in range(count)]


def accepted(executive):
    return [data["type"] for data in entries(executive, "signal.accepted")][1:]


@pytest.mark.parametrize("clearing", [clear, clear_through_a_helper])
@pytest.mark.parametrize("orders", [("alarm", "alarm"), ("alarm", None), (None, None)], ids=str)
def test_law_2_an_earlier_all_clear_of_another_sender_does_not_lift_it(tmp_path, clearing, orders):
    sent = some(150, "order", "shop"), some(1, "clear", "test"), some(1, "alarm", "security")
    with after_a_backlog(site(clearing, *orders), tmp_path, *sent) as executive:
        assert (executive.world.alarm, accepted(executive)[-2:]) == (True, ["clear", "alarm"])


def test_law_16_an_alarm_goes_ahead_of_signals_that_change_other_fields(tmp_path):
    sent = some(150, "order", "shop"), some(1, "alarm", "security")
    with after_a_backlog(site(), tmp_path, *sent) as executive:
        assert accepted(executive).index("alarm") < 70


def test_law_2_a_later_all_clear_does_not_pass_alarms_that_went_ahead(tmp_path):
    sent = some(200, "alarm", "security"), some(1, "clear", "test")
    with after_a_backlog(site(), tmp_path, *sent) as executive:
        assert (executive.world.alarm, accepted(executive)[-1]) == (False, "clear")


def test_an_alarm_does_not_pass_a_signal_whose_trigger_reads_what_it_changes(tmp_path):
    unit = site()
    unit.tree(on=Order, when=lambda world: not world.alarm, name="job")(lambda: bt.Wait(0))
    sent = some(100, "order", "shop"), some(1, "alarm", "security")
    with after_a_backlog(unit, tmp_path, *sent) as executive:
        assert len(executive.runs()) == 100


def test_an_alarm_does_not_pass_the_start_of_a_run_that_waits_for_it(tmp_path):
    unit = site()
    unit.tree(on=Order, name="job")(lambda: bt.WaitForSignal(Alarm))
    sent = some(100, "order", "shop"), some(1, "alarm", "security")
    with after_a_backlog(unit, tmp_path, *sent) as executive:
        assert accepted(executive)[-1] == "alarm"


def test_the_desks_compromise_may_pass_its_requests_but_not_a_rotation():
    touched = footprints(program_of(refund_desk.unit))
    assert not touched["credential.compromised"] & touched["refund.requested"]
    assert touched["credential.compromised"] & touched["credential.rotated"]


def test_law_16_no_call_starts_while_an_alarm_waits_its_turn(tmp_path):
    unit = site()
    unit.tree(on=Order, name="job")(lambda: bt.Act(unit.tools["work"]))
    sent = some(300, "order", "shop"), some(1, "clear", "test"), some(1, "alarm", "security")
    with after_a_backlog(unit, tmp_path, *sent) as executive:
        finish(executive)
        assert (len(executive.runs()), entries(executive, "call.sent")) == (300, [])
