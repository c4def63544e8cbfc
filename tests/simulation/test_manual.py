import pytest

import bt_exec as bt
from tests.calls.rig import Rig
from tests.simulation.desk import desk, request, statuses, truth
from trees.refund_desk.tools import notify, pay


def paying(**options):
    sim = desk(request(), manual=[pay], **options)
    [flight] = sim.in_flight()
    return sim, flight


def test_an_attempt_waits_however_long_and_lands_only_when_it_is_ended():
    sim, flight = paying()
    sim.advance(10**6)
    assert (sim.in_flight(), sim.due, truth(sim)) == ([flight], None, "reserve")
    sim.end(flight)
    assert (statuses(sim), truth(sim)) == ({"A": "succeeded"}, "reserve pay notify")
    with pytest.raises(bt.Error, match="not in flight"):
        sim.end(flight)


def test_attempts_end_in_the_order_that_the_caller_chooses():
    sim = desk(request("A"), request("B"), manual=[pay])
    for flight in reversed(sim.in_flight()):
        sim.end(flight)
    assert [payment.order for payment in sim.landed(pay)] == ["B", "A"]


@pytest.mark.parametrize(
    ("outcome", "what_happened"),
    [
        (bt.Refused("no"), "reserve pay? release escalate"),
        (bt.Busy(), "reserve pay? pay notify"),
        (bt.Unknown(landed=False), "reserve pay? pay notify"),
        (bt.Unknown(landed=True), "reserve pay pay? notify"),
    ],
)
def test_the_receiver_knows_the_truth_of_each_ending(outcome, what_happened):
    sim, flight = paying()
    sim.end(flight, outcome)
    sim.advance(1)
    for resend in sim.in_flight():
        sim.end(resend)
    assert truth(sim) == what_happened


def test_a_resend_gets_the_result_that_was_lost():
    sim, flight = paying()
    sim.end(flight, bt.Unknown(landed=True, result={"id": "first"}))
    sim.advance(1)
    sim.end(sim.in_flight()[0], {"id": "second"})
    done = {e.data["tool"]: e.data["result"] for e in sim.ledger(kind="call.done")}
    assert done["pay"] == {"id": "first"}


def test_a_receiver_that_ignores_the_key_pays_twice():
    sim = desk(ignores_key=[pay])
    sim.script(pay, bt.Unknown(landed=True))
    sim.send(request())
    sim.advance(1)
    assert len(sim.landed(pay)) == 2


def test_a_crash_says_of_each_attempt_whether_it_landed():
    sim = desk(request("A"), request("B"), manual=[notify])
    sim.restart(landed=sim.in_flight()[1:])
    assert statuses(sim) == {"A": "in_doubt", "B": "in_doubt"}
    assert ([notice.order for notice in sim.landed(notify)], sim.in_flight()) == (["B"], [])


def test_an_attempt_that_timed_out_frees_its_slot_and_can_still_land():
    sim = desk(request("A"), request("B"), manual=[notify], slots=1)
    [flight] = sim.in_flight()
    sim.time_out(flight)
    assert [each.timed_out for each in sim.in_flight()] == [True, False]
    assert statuses(sim)["A"] == "in_doubt"
    sim.end(flight)
    assert statuses(sim)["A"] == "succeeded"


def test_a_flight_shows_that_it_was_asked_to_stop():
    sim, flight = paying()
    sim.cancel("r1", by="olga")
    assert (flight.stop_asked, sim.in_flight()[0].stop_asked) == (False, True)


@pytest.mark.parametrize(("landed", "status"), [(True, "succeeded"), (False, "failed")])
def test_a_reconcile_answers_with_the_truth_whatever_it_is_told(landed, status):
    rig = Rig(resend="never", reconcile=lambda: None, tries=1)
    sim = rig.simulate(bt.Act(rig.pay), manual=True)
    sim.go()
    sim.end(sim.in_flight()[0], bt.Unknown(landed=landed))
    sim.advance(60)
    [flight] = sim.in_flight()
    sim.end(flight, bt.Refused() if landed else "paid")
    assert (flight.is_reconcile, sim.status) == (True, status)
