"""What happens when signals come faster than the executive takes them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.server import backlog, request_guard
from tests.executive.parts import Hold, entries, until
from tests.refund_desk.signals import event
from tests.server.rig import served


class Order(bt.Signal, type="order", source="shop"):
    note: str = ""


class Alarm(bt.Signal, type="alarm", source="security"):
    pass


class AllClear(bt.Signal, type="clear", source="security"):
    pass


class Site(BaseModel):
    alarm: bool = False


@pytest.fixture
def stalled(tmp_path, monkeypatch):
    """A server with room for 200 signals, whose executive takes none until `release`."""
    monkeypatch.setattr(backlog, "MOST_WAITING", 200)
    unit = bt.Unit("site", world=Site)

    @unit.reducer(on=Order)
    def ignore(site: Site):
        pass

    @unit.reducer(on=Alarm, order="alarm", protective=True)
    def sound(site: Site):
        site.alarm = True

    @unit.reducer(on=AllClear, order="alarm")
    def clear(site: Site):
        site.alarm = False

    hold = Hold(unit)
    with served(unit, tmp_path) as api, ThreadPoolExecutor(4) as pool:

        def queue(signals):
            expected = api.service.backlog.waiting + len(signals)
            answer = pool.submit(api.send, signals)
            until(lambda: api.service.backlog.waiting == expected)
            return answer

        api.queue, api.release = queue, hold.release
        hold.take(api.executive)
        yield api
        hold.release()


def orders(count):
    return [event("order", "shop") for _ in range(count)]


def accepted(api):
    return [data["type"] for data in entries(api.executive, "signal.accepted")][1:]


def test_overload_gets_429_and_takes_nothing_but_an_alarm_goes_ahead(stalled):
    first, late = stalled.queue(orders(200)), orders(1)
    refusal = stalled.send(late)
    assert (refusal.status, refusal.headers["retry-after"]) == (429, "1")
    assert stalled.send(event("clear", "security")).status == 429
    alarm = stalled.queue([event("alarm", "security")])
    assert stalled.get("/healthz", None).status == 200
    assert not (first.done() or alarm.done()), "202 came before the signals were durable"
    stalled.release()
    assert (first.result().status, alarm.result().status) == (202, 202)
    assert accepted(stalled).index("alarm") < 64
    assert stalled.send(late).body["signals"][0]["reason"] != "duplicate"
    assert stalled.service.backlog.waiting == 0


def test_an_alarm_does_not_overtake_its_senders_all_clear(stalled):
    sent = [orders(150), [event("clear", "security")], [event("alarm", "security")]]
    answers = [stalled.queue(signals) for signals in sent]
    stalled.release()
    assert {answer.result().status for answer in answers} == {202}
    assert accepted(stalled)[-2:] == ["clear", "alarm"]
    assert stalled.executive.world.alarm


def test_even_alarms_are_bounded(stalled, monkeypatch):
    monkeypatch.setattr(backlog, "RESERVE_OF_A_NAME", 2)
    stalled.queue(orders(200))
    stalled.queue([event("alarm", "security") for _ in "12"])
    assert stalled.send(event("alarm", "security")).status == 429
    stalled.release()


def test_large_bodies_of_one_sender_are_bounded(stalled, monkeypatch):
    monkeypatch.setattr(request_guard, "BODIES_OF_A_NAME", 150_000)
    large = [event("order", "shop", {"note": "x" * 100_000}) for _ in "12"]
    first = stalled.queue(large[:1])
    assert stalled.send(large[1]).status == 429
    stalled.release()
    assert first.result().status == 202
    until(lambda: stalled.send(large[1]).status == 202)
