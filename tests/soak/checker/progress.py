"""Law 16: nothing overtakes a protective signal, starves a run, or keeps the unit down."""

from tests.soak.checker.checks import law

DEATHS = 5


@law(16, "call.sent")
def no_call_overtakes_a_breach_in_the_inbox(facts, event):
    if facts.call.is_ordinary:
        assert all(posted > facts.call.ready for posted in facts.unread_breaches.values())


@law(16, "call.sent")
def a_loop_does_not_starve_a_queued_call(facts, event):
    """One call of a node may be of an older run, and a second be queued already. No more pass."""
    call = facts.call
    if call.is_ordinary and call.sends == 0 and not call.undoes:
        for other in facts.unjudged.values():
            if other.is_ordinary and other.run is not call.run and other.proposed < call.proposed:
                earlier = (c for c in call.run.calls if c.node.path == call.node.path)
                passed = [c for c in earlier if c.sends and c.proposed > other.proposed]
                assert sum(not c.undoes for c in passed) < 2, f"{other.key} still waits"


@law(16, "tool.set_aside")
def no_tool_is_set_aside_before_the_fifth_death(facts, event):
    assert facts.suspicions[event.data["tool"]] >= DEATHS


@law(16, "call.sent")
def a_tool_is_set_aside_at_the_fifth_death(facts, event):
    call = facts.call
    if call.is_ordinary:
        assert facts.deaths[call.tool.name] < DEATHS and call.tool.name not in facts.set_aside


@law(16, "call.held")
def a_response_or_a_brake_is_never_set_aside(facts, event):
    if "set aside" in event.data["reason"]:
        assert facts.call.is_ordinary and facts.call.tool.name in facts.set_aside
