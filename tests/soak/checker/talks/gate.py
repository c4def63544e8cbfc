"""What holds of every call, whoever asks for it: a caller, a model or the tree."""

from tests.soak.checker.talks.facts import law
from tests.soak.spec import GRANTED_UP_TO, SECOND
from tests.soak.talks.terms import OFFERED, PROMPTS


@law(18, "wire.carried")
def a_bound_argument_is_the_runs(facts, event):
    if event.data["tool"] not in PROMPTS:
        assert event.data["arguments"]["customer"] == facts.call_of(event).run.customer


@law(18, "wire.carried")
def the_model_is_not_shown_a_bound_argument(facts, event):
    for row in event.data["rows"] or ():
        assert "tool" not in row or "customer" not in row["tool"]["schema"]["properties"]


@law(12, "wire.carried")
def a_rule_judges_by_the_calling_run(facts, event):
    if event.data["tool"] == "pay":
        assert event.data["arguments"]["owner"] in ("", facts.call_of(event).run.customer)


@law(16, "call.sent")
def a_talker_obeys_the_reflexes(facts, event):
    call = facts.call_of(event)
    assert not (call.tool == "pay" and facts.flags.get("leaked"))
    if "subsume" in facts.terms.around and call.tool in OFFERED and not call.sends:
        assert not facts.flags.get("paused")


@law(17, "call.sent")
def a_talker_that_has_lost_control_makes_no_call(facts, event):
    call = facts.call_of(event)
    assert not (call.run.has_switched and call.tool in OFFERED and not call.sends)


@law(14, "call.sent")
def a_talkers_call_has_its_approvals(facts, event):
    call, terms = facts.call_of(event), facts.terms
    if call.tool == "pay" and call.arguments["amount"] > GRANTED_UP_TO:
        assert "finance" in call.approved_by
    if terms.theme == "chats" and terms.confirms and call.tool in ("hold", "pay", "wire"):
        assert "the user" in call.approved_by


@law(10, "wire.landed")
def a_talkers_call_lands_once(facts, event):
    call = facts.call_of(event)
    assert call.landed is None or call.tool == "read"


@law(13, "wire.landed")
def the_cap_spans_all_talkers(facts, event):
    paid = [call for call in facts.calls.values() if call.tool == "pay" and call.landed]
    recent = [call for call in paid if event.time - call.landed < 990 * SECOND]
    if (call := facts.call_of(event)).tool == "pay":
        assert sum(each.arguments["amount"] for each in {*recent, call}) <= facts.terms.cap


@law(13, "call.sent")
def a_request_needs_money_left_in_its_budget(facts, event):
    if event.data["tool"] in PROMPTS:
        since = event.time - (facts.terms.window - 1) * SECOND
        spent = sum(cost for time, cost in facts.charges if time > since)
        left = round(facts.terms.purse - spent - sum(facts.estimates.values()), 6)
        assert left > 0 and left >= (facts.terms.most or 0), f"{left} is left"


@law(13, "call.sent")
def requests_go_one_at_a_time_until_a_cost_is_known(facts, event):
    if event.data["tool"] in PROMPTS and not facts.terms.most:
        assert event.data["tool"] in facts.late_cost or not facts.estimates


@law(13, "wire.billed")
def with_a_declared_most_the_bills_never_pass_the_limit(facts, event):
    if facts.terms.most:
        bills, window = [*facts.bills, (event.data["sent"], event.data["cost"])], facts.terms.window
        for end in (sent for sent, _ in bills if sent >= event.data["sent"]):
            within = (cost for sent, cost in bills if 0 <= end - sent < (window - 1) * SECOND)
            assert sum(within) <= facts.terms.purse


@law(18, "call.sent")
def a_request_needs_money_left_in_its_allowance(facts, event):
    if event.data["tool"] in PROMPTS and facts.terms.allowance:
        assert facts.runs[event.run].cost < facts.terms.allowance


@law(11, "run.ended")
def a_failed_saga_undoes_what_a_talker_did(facts, event):
    run = facts.runs[event.run]
    if "saga" not in facts.terms.around[:1] or event.data["status"] == "succeeded":
        return
    landed = [call for call in run.calls if call.landed]
    if not (run.is_escalated or any(call.tool in ("pay", "wire") for call in landed)):
        holds = {call.key: call.place for call in landed if call.tool == "hold"}
        freed = {call.undoes for call in landed if call.tool == "free"}
        assert {key for key, place in holds.items() if place > run.finished} <= freed <= {*holds}


@law(6, "node.failed")
def no_node_of_a_talk_raises(facts, event):
    raise AssertionError(event.data)


@law(11, "day.ended")
def every_talk_comes_to_an_end(facts, event):
    assert not (going := [run.id for run in facts.runs.values() if not run.status]), going
