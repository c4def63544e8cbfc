"""A round may leave inputs and outcomes for the next. Nothing may overlook what it has left."""

import bt_exec as bt
from tests.executive.parts import (
    Alarm,
    Hold,
    Job,
    Site,
    finish,
    new_unit,
    one_call,
    statuses,
    until,
)


class Storm(bt.Signal, type="storm", source="test"):
    pass


def test_law_16_one_reflex_does_not_let_calls_past_the_stored_signal_of_another(tmp_path):
    class Port(Site):
        storm: bool = False

    unit, paid = bt.Unit("port", world=Port), []

    @unit.reducer
    def sound(port: Port, alarm: Alarm):
        port.alarm = True

    @unit.reducer
    def blow(port: Port, storm: Storm):
        port.storm = True

    def pay(name: str):
        paid.append(name)

    one_call(pay, unit=unit, scope="payments")
    unit.tool(lambda: None, name="lift", scope="cranes", grant=True)
    unit.reflex("storm", when=lambda port: port.storm, closes="cranes")
    unit.reflex("alarm", when=lambda port: port.alarm, closes="payments")
    hold = Hold(unit)
    with bt.Executive(unit, tmp_path / "db") as executive:
        hold.take(executive)
        bt.Store(tmp_path / "db").send_all([Job(name="a"), Storm(), Alarm()])
        hold.release()
        finish(executive)
    assert (paid, statuses(executive)) == ([], {"a": "waiting"})


def test_it_is_not_idle_while_a_reflex_has_kept_it_from_its_inbox(tmp_path):
    unit = one_call(unit=new_unit(), scope="payments")
    unit.tool(lambda: None, name="lift", scope="cranes", grant=True)
    unit.reflex("alarm", when=lambda site: site.alarm, closes="cranes")
    hold, store, seen = Hold(unit), tmp_path / "db", []
    with bt.Executive(unit, store) as executive:
        # The callback runs on the engine's thread, so all of this comes between two rounds.
        def between_rounds(_):
            bt.Store(store).send(Job(name="a"))
            executive.submit(Alarm())
            executive._idle(0).add_done_callback(lambda _: seen.append(statuses(executive)))

        hold.take(executive)
        executive.submit("{}").add_done_callback(between_rounds)
        hold.release()
        assert until(lambda: seen) == [{"a": "succeeded"}]
