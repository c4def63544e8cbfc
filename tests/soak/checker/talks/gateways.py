"""Law 18 at a gateway: what a caller asks for, what lands, and what the caller is told."""

from tests.soak.checker.talks.facts import law
from tests.soak.spec import SECOND
from tests.soak.talks.terms import OFFERED


@law(18, "wire.landed")
def a_callers_repeat_lands_once(facts, event):
    call, terms = facts.call_of(event), facts.terms
    if terms.theme != "gateways" or not terms.is_final(call.tool):
        return
    for other in facts.calls.values():
        if other is not call and other.landed and _are_alike(facts, call, other):
            is_over = other.settled and call.wanted >= other.settled + terms.joins_for * SECOND
            assert is_over, f"it has landed as {other.key} too"


@law(18, "session.joined")
def only_the_same_caller_joins(facts, event):
    call, run = facts.call_of(event), facts.runs[event.run]
    assert (call.run.caller, call.run.customer) == (run.caller, run.customer)
    assert call.run is run or not facts.terms.is_in_a_job


@law(18, "session.joined")
def a_result_is_not_shown_to_a_session_with_another_state(facts, event):
    runs = facts.call_of(event).run, facts.runs[event.run]
    assert len({run.key.endswith("moody") for run in runs}) == 1


@law(18, "session.joined")
def a_finished_call_is_joined_only_for_a_time(facts, event):
    if (call := facts.call_of(event)).outcome not in (None, "withdrawn"):
        assert event.time < call.settled + facts.terms.joins_for * SECOND


@law(18, "session.joined")
def a_finished_read_is_made_anew_unless_its_caller_missed_it(facts, event):
    call = facts.call_of(event)
    if call.outcome == "done" and not facts.terms.is_final(call.tool):
        assert any(each.left and each.is_for(call) for each in facts.askings.values())


@law(18, "call.sent")
def a_call_goes_out_only_while_it_is_asked_for(facts, event):
    """Not once each asking for it has been cancelled, or has been told an outcome."""
    call = facts.call_of(event)
    if facts.terms.theme == "gateways" and call.tool in OFFERED and not call.sends:
        alike = (each for each in facts.askings.values() if each.is_for(call))
        assert any(each.is_open and not each.is_withdrawn for each in alike)


@law(18, "caller.told")
def a_caller_gets_the_result_of_its_own_call(facts, event):
    if event.data["status"] == "done":
        call = facts.calls[event.data["result"]]
        assert call.landed and facts.askings[event.data["number"]].is_for(call)


@law(18, "caller.told")
def an_asking_is_withdrawn_only_by_its_caller(facts, event):
    asking = facts.askings[event.data["number"]]
    if "its caller has withdrawn it" in event.data["reason"]:
        alike = (each for each in facts.askings.values() if each.place >= asking.place)
        wanted = asking.by, asking.tool, asking.arguments
        assert any(it.is_withdrawn and (it.by, it.tool, it.arguments) == wanted for it in alike)


@law(18, "caller.told")
def arguments_are_turned_down_only_if_they_are_wrong(facts, event):
    asking = facts.askings[event.data["number"]]
    is_turned_down = event.data["reason"].startswith(f"{asking.tool} was refused (schema)")
    assert not (asking.is_valid and is_turned_down)
    assert asking.is_valid or event.data["status"] != "done"


@law(18, "day.ended")
def every_asking_gets_an_outcome(facts, event):
    assert not (left := [number for number, each in facts.askings.items() if each.is_open]), left


@law(17, "run.started")
def a_caller_that_lost_control_gets_no_new_session_at_once(facts, event):
    if facts.terms.theme == "gateways" and not facts.terms.is_in_a_job:
        for run in facts.runs.values():
            if run.key == event.data["key"] and run.was_stopped and run.calls:
                assert event.time >= run.ended + facts.terms.idle * SECOND


def _are_alike(facts, one, other):
    is_in_scope = one.run is other.run or not facts.terms.is_in_a_job
    alike = {(it.run.caller, it.tool, repr(it.arguments)) for it in (one, other)}
    return is_in_scope and len(alike) == 1
