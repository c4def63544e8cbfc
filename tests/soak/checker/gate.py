"""Laws 12 to 15: the gate, caps, grants and approvals."""

from tests.soak.checker.checks import law
from tests.soak.spec import SECOND


@law(12, "call.sent")
def arguments_fit_the_schema(facts, event):
    assert facts.call.amount is not None and facts.call.amount > 0


@law(12, "call.sent")
def a_call_is_within_its_authority(facts, event):
    tool = (facts.call.undoes or facts.call).tool
    for limit in () if facts.call.node.kind == "job_cancel" else facts.call.node.above("restrict"):
        assert tool.name in limit.terms.get("tools", [tool.name])
        assert "up_to" not in limit.terms or tool.effect != "irreversible"


def _closed_by(facts, call):
    reflexes = facts.closing(call.tool)
    if call.is_exempt:
        return [reflex for reflex in reflexes if reflex.strict and not call.run.is_response]
    return reflexes


@law(12, "call.sent", "call.reconciling")
def no_call_passes_a_closed_scope(facts, event):
    assert not _closed_by(facts, facts.call)


@law(12, "call.held")
def undos_and_responses_ignore_closed_scopes(facts, event):
    assert "closed the scope" not in event.data["reason"] or _closed_by(facts, facts.call)


@law(12, "call.sent", "request.opened")
def every_attempt_passes_the_rules(facts, event):
    assert not (facts.call and facts.call.tool.is_ruled and facts.world["frozen"])


@law(12, "call.sent")
def a_temporal_rule_holds(facts, event):
    is_paced = facts.call.tool.name == "wire" and not facts.release.has("property paced", "drop")
    if is_paced and not facts.call.attempts:
        most, seconds = facts.release.pace
        start = facts.now - seconds * SECOND
        wires = [call for call in facts.calls.values() if call.tool.name == "wire"]
        assert sum(call.called_at > start for call in wires) < most


@law(12, "step.ended")
def nothing_queues_behind_the_gate(facts, event):
    sent = [entry for entry in facts.step if entry.kind in ("call.sent", "call.reconciling")]
    assert len(sent) <= sum(facts.input.data.get("slots", {}).values())
    calls = [facts.calls[entry.data["key"]] for entry in sent]
    ordinary = [call for call in calls if call.is_ordinary]
    assert not ordinary or len(ordinary) <= facts.input.data["slots"]["ordinary"]


@law(13, "wire.landed")
def what_lands_is_within_the_cap(facts, event):
    if cap := facts.call and facts.call.cap:
        start = facts.window_start
        spent = sum(amount for time, _, amount, capped in facts.landings if capped and time > start)
        assert spent + event.data["amount"] <= cap


def _really_used(facts):
    return sum(tool.takes * amount for _, tool, amount, _ in facts.landings)


@law(13, "wire.landed")
def what_lands_fits_the_pool(facts, event):
    if (takes := facts.spec.tools[event.data["tool"]].takes) and not facts.forgotten:
        assert 0 <= _really_used(facts) + takes * event.data["amount"] <= facts.spec.pool


def most_used(facts, call):
    """The pool's use if this call happens, with every other that may have and takes from it."""
    others = (c for c in facts.calls.values() if c is not call and c.may_have_happened)
    taken = sum(other.amount for other in others if other.tool.takes > 0)
    return facts.believed_used + taken + call.tool.takes * call.amount


def _most_spent(facts, call):
    others = (other for other in facts.calls.values() if other is not call)
    return call.amount + sum(other.amount for other in others if facts.counts_now(other))


@law(13, "call.sent")
def unsettled_calls_are_counted(facts, event):
    call = facts.call
    assert not facts.cap_for(call) or _most_spent(facts, call) <= facts.cap_for(call)
    assert call.tool.takes <= 0 or most_used(facts, call) <= facts.spec.pool


@law(13, "call.refused", "call.resend_refused")
def no_call_is_counted_twice(facts, event):
    if event.data["by"] == "cap":
        assert _most_spent(facts, facts.call) > facts.cap_for(facts.call)
    elif event.data["by"] == "pool":
        assert most_used(facts, facts.call) > facts.spec.pool


@law(13, "call.held")
def doubt_does_not_stop_a_call_that_is_safe_either_way(facts, event):
    if "unsettled calls" in event.data["reason"]:
        assert most_used(facts, facts.call) > facts.spec.pool


@law(13, "driver.started")
def time_spent_down_counts(facts, event):
    assert facts.is_off_time or event.time > event.data["true_time"] - SECOND


@law(13, "day.ended")
def the_world_agrees_with_the_receivers(facts, event):
    if not (facts.forgotten or any(call.may_have_happened for call in facts.calls.values())):
        assert event.data["used"] == _really_used(facts)


@law(14, "call.sent")
def an_irreversible_call_has_authority(facts, event):
    call = facts.call
    if call.tool.effect == "irreversible":
        assert call.approvals or call.is_exempt or facts.is_granted(call)


@law(14, "call.sent")
def approvals_add_up(facts, event):
    assert {each.role for each in facts.approvals_needed(facts.call)} <= {*facts.call.approvals}


@law(14, "request.opened")
def nobody_is_asked_for_nothing(facts, event):
    if call := facts.call:
        assert event.data["role"] in {each.role for each in facts.approvals_needed(call)}


@law(15, "call.sent")
def an_approval_serves_one_call_for_a_time(facts, event):
    call = facts.call
    for needed in facts.approvals_needed(call):
        yes = call.approvals.get(needed.role)
        assert yes and yes.amount == call.amount
        assert all(facts.now < yes.approved_at + each.valid_for * SECOND for each in yes.terms)


@law(15, "day.ended")
def no_request_outlives_its_run(facts, event):
    if all(run.has_ended for run in facts.runs.values()):
        assert not any(request.is_open for request in facts.requests.values())
