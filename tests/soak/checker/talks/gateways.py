"""Law 18 at a gateway: what a caller asks for, what lands, and what the caller is told."""

from tests.soak.checker.talks.facts import is_news, law
from tests.soak.spec import SECOND

A_READ_IS_OWED_FOR = 300 * SECOND
ASKED_TOGETHER = 2 * SECOND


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
    assert call.run is run or (facts.terms.is_final(call.tool) and not facts.terms.is_in_a_job)


@law(18, "session.joined")
def a_result_is_not_shown_to_a_session_with_another_state(facts, event):
    runs = facts.call_of(event).run, facts.runs[event.run]
    assert len({run.key.endswith("moody") for run in runs}) == 1


@law(18, "session.joined")
def a_finished_call_is_joined_only_for_a_time(facts, event):
    if (call := facts.call_of(event)).outcome not in (None, "withdrawn"):
        assert event.time < call.settled + facts.terms.joins_for * SECOND
        assert call.tool != "read" or event.time < call.settled + A_READ_IS_OWED_FOR


@law(18, "caller.told")
def a_finished_call_is_made_anew_unless_it_is_final_or_its_caller_missed_it(facts, event):
    """A caller that dies cannot say that it has, which is assumed only of a call with an effect."""
    asking, call = facts.askings[event.data["number"]], facts.calls.get(event.data["result"])
    if call is None or facts.terms.is_final(call.tool) or call.settled_place > asking.place:
        return
    earlier = [it for it in _askings_in_the_run_of(facts, call) if it.place < asking.place]
    had_it = (it for it in earlier if it.result == call.key and it.told < asking.place)
    since = max((it.place for it in had_it if not it.left), default=0)
    assert any(
        it.left or (call.tool != "read" and not 0 < it.told < asking.place)
        for it in earlier
        if it.place > since
    )


@law(18, "call.proposed")
def a_write_whose_outcome_its_caller_never_had_is_not_made_anew(facts, event):
    run, terms = facts.runs[event.run], facts.terms
    if terms.theme != "gateways" or not _is_a_write(facts, event.data["tool"]):
        return
    wanted = event.data["tool"], event.data["arguments"]
    last = next((it for it in reversed(run.calls) if (it.tool, it.arguments) == wanted), None)
    if last and last.outcome == "done" and event.time < last.settled + terms.joins_for * SECOND:
        was_had = any(it.result == last.key for it in _askings_in_the_run_of(facts, last))
        writes = (it for it in run.calls if _is_a_write(facts, it.tool))
        is_outdated = terms.is_harmless(last.tool) and any(
            it.wanted_place > last.settled_place for it in writes
        )
        assert was_had or is_outdated or _takings_back(facts, last), last.key


@law(18, "caller.told")
def what_is_harmless_to_repeat_is_made_anew_after_a_write(facts, event):
    asking, call = facts.askings[event.data["number"]], facts.calls.get(event.data["result"])
    if call is None or not facts.terms.is_harmless(call.tool):
        return
    is_a_read = call.tool == "read"
    as_of = max(call.sent_place, call.wanted_place) if is_a_read else call.settled_place
    for write in (it for it in call.run.calls if it.tool != "read" and it is not call):
        assert not (_is_a_write(facts, write.tool) and as_of < write.place < asking.place), (
            write.key
        )
        has_happened = write.outcome == "done" and as_of < write.settled_place < asking.place
        assert not (is_a_read and has_happened), write.key


@law(18, "caller.told")
def a_call_that_its_caller_has_taken_back_is_made_anew(facts, event):
    if call := facts.calls.get(event.data["result"]):
        asked = facts.askings[event.data["number"]].place
        for undo in _takings_back(facts, call):
            assert not call.settled_place < undo.settled_place < asked, undo.key


@law(18, "call.proposed")
def no_write_is_made_before_its_caller_is_told_of_an_undo(facts, event):
    if facts.terms.theme == "gateways" and _is_a_write(facts, event.data["tool"]):
        run = facts.runs[event.run]
        if (news := facts.news.get(facts.name_of(run))) and not news.told:
            is_still_undoing = news.run is not run and not news.run.status
            assert news.is_optional or is_still_undoing, f"a call of {news.run.id} is undone"


@law(18, "session.turned_away")
def news_of_an_undo_refuses_only_the_first_writes_after_one(facts, event):
    if is_news(event):
        news = facts.news.get(facts.name_of(facts.runs[event.run]))
        assert news and _is_a_write(facts, event.data["tool"])
        assert not news.told or event.time < news.told + ASKED_TOGETHER


@law(18, "caller.put_off")
def only_a_parked_session_answers_pending_with_no_ticket(facts, event):
    assert facts.askings[event.data["number"]].run.is_parked


@law(18, "call.sent")
def a_call_goes_out_only_while_it_is_asked_for(facts, event):
    """Not once each asking for it has been cancelled, or has been told an outcome."""
    call = facts.call_of(event)
    if facts.terms.theme == "gateways" and call.tool in facts.terms.offered and not call.sends:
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
        # An earlier asking that has waited in another session may have joined this one's call.
        alike = (
            each
            for each in facts.askings.values()
            if each.place >= asking.place
            or (each.run is not asking.run and each.left > asking.place)
        )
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
    left = [number for number, it in facts.askings.items() if it.is_open and not it.is_gone]
    assert not left, left


@law(17, "run.started")
def a_caller_that_lost_control_gets_no_new_session_at_once(facts, event):
    if facts.terms.theme == "gateways" and not facts.terms.is_in_a_job:
        for run in facts.runs.values():
            if run.key == event.data["key"] and run.was_stopped and run.calls:
                assert event.time >= run.ended + facts.terms.idle * SECOND


def _is_a_write(facts, tool):
    return tool != "read" and tool in facts.terms.offered


def _takings_back(facts, call):
    if call.tool != "hold" or "free" not in facts.terms.offered:
        return []
    later = (it for it in call.run.calls if it.place > call.place and it.outcome == "done")
    return [it for it in later if (it.tool, it.arguments) == ("free", call.arguments)]


def _askings_in_the_run_of(facts, call):
    return [it for it in facts.askings.values() if it.run is call.run and it.is_for(call)]


def _are_alike(facts, one, other):
    is_in_scope = one.run is other.run or not facts.terms.is_in_a_job
    alike = {(it.run.caller, it.tool, repr(it.arguments)) for it in (one, other)}
    return is_in_scope and len(alike) == 1
