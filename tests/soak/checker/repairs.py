"""Law 17 for what a monitor offers in place of a proposal."""

from tests.soak.checker import assurance, gate
from tests.soak.checker.checks import law
from tests.soak.spec import SECOND, TANK

_THE_GATE = (
    gate.no_call_passes_a_closed_scope,
    gate.every_attempt_passes_the_rules,
    gate.unsettled_calls_are_counted,
    gate.an_approval_serves_one_call_for_a_time,
    assurance.a_proposal_keeps_the_invariants,
    assurance.the_look_ahead_covers_age_delay_and_period,
)


@law(17, "call.sent")
def an_offer_passes_the_gate_and_every_monitor(facts, event):
    for check in _THE_GATE if facts.call.replaces else ():
        check(facts, event)


@law(17, "call.proposed")
def the_proposal_is_refused_and_both_are_recorded(facts, event):
    if replaced := facts.calls.get(event.data.get("replaces")):
        repair = [entry.data for entry in facts.step if entry.kind == "simplex.repaired"][-1]
        assert replaced.ending == "refused" and repair["proposal"]["key"] == replaced.key
        assert repair["proposal"]["arguments"]["amount"] == replaced.amount
        assert repair["instead"] == event.data["arguments"]


@law(17, "simplex.repaired")
def a_monitor_repairs_a_call_once(facts, event):
    call = facts.calls[event.data["proposal"]["key"]]
    assert (facts.node, event.data["property"]) not in call.offered_by


@law(17, "simplex.repaired")
def what_may_have_happened_is_repaired_only_if_harmless(facts, event):
    call = facts.calls[event.data["proposal"]["key"]]
    assert call.tool.is_harmless or not call.may_have_happened


@law(17, "simplex.repaired")
def a_look_ahead_offers_the_nearest_safe_command(facts, event):
    if event.data["property"] == "look_ahead" and facts.node["repairs"] == "well":
        terms, world = facts.node["monitors"]["look_ahead"], facts.world
        horizon = (facts.now - world["measured"]) / SECOND + terms["delay"] + terms["period"]
        amount = event.data["instead"]["amount"]
        assert amount - 1e-9 <= (TANK - world["level"]) / horizon < amount + 1 + 1e-9


@law(17, "step.ended")
def a_refused_offer_selects_the_fallback(facts, event):
    """Unless another monitor has made an offer in its place."""
    replaced = {entry.data.get("replaces") for entry in facts.step}
    for entry in facts.step if facts.input.kind == "driver.advanced" else ():
        if entry.kind == "call.refused" and entry.data["key"] not in replaced:
            call = facts.calls[entry.data["key"]]
            if call.offered_by and call.replaces and entry.data["code"] != "approval":
                above = call.node.under("simplex", 0)
                assert any(simplex in call.run.on_fallback for simplex in above), call.key
