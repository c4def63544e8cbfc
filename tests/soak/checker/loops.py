"""Law 10 in an `Every`: the newest command wins."""

from tests.soak.checker.checks import law
from tests.soak.spec import SECOND


def _deadlines(call):
    """Those above it in its turn."""
    return [node for node in call.node.above("deadline") if call.node.loop.contains(node)]


def _has_a_newer_beat(facts, call):
    turn, beat = call.turn, call.node.loop["beat"]
    if beat == "sample":
        return facts.newest_sample > (turn.sample or turn.by)
    return facts.now >= turn.by_time + beat * SECOND


@law(10, "call.sent")
def no_stale_command_goes_out(facts, event):
    call = facts.call
    if call.must_perish and call.turn.has_waited:
        assert not _has_a_newer_beat(facts, call)
        for deadline in _deadlines(call):
            assert facts.now < call.turn.by_time + deadline["time"] * SECOND


@law(9, "call.proposed")
def a_turn_that_has_paid_is_finished_before_the_next(facts, event):
    """In the plainest such turn, under nodes that never begin its loop anew."""
    node, kinds = facts.node, [above.kind for above, _ in facts.node.way_up]
    if node.kind != "act" or kinds[:2] != ["steps", "every"] or "replaces" in event.data:
        return
    is_plain = {*kinds[2:]} <= {"saga", "simplex", "steps", "subsume", "deadline", "retry"}
    first, *rest = node.parent.children
    if is_plain and first is node and rest and not node.under("simplex", 1):
        paid = [c for c in facts.run.beneath(node) if c.tool.effect == "irreversible"][-1:]
        if paid and paid[0].ending == "done" and rest[0].kind == "act":
            assert any(call.proposed > paid[0].proposed for call in facts.run.beneath(rest[0]))


@law(10, "call.in_doubt")
def a_perishable_call_is_never_in_doubt(facts, event):
    assert not facts.call.must_perish


@law(10, "call.withdrawn")
def only_a_perishable_call_is_dropped(facts, event):
    assert facts.call.may_perish or not event.data.get("reason")


@law(10, "call.withdrawn")
def a_call_that_never_waited_is_not_dropped(facts, event):
    if event.data.get("reason") and (turn := facts.call.turn):
        is_interrupted = facts.run.interrupted > turn.after
        assert turn.may_have_waited or is_interrupted or facts.call.is_in_doubt


@law(10, "call.withdrawn")
def a_call_is_dropped_only_once_it_is_stale(facts, event):
    call = facts.call
    if event.data.get("reason") and call.turn and call.node.loop["beat"] == "sample":
        missed = [e.data["node"] for e in facts.step if e.kind == "deadline.missed"]
        is_late = any(deadline.path in missed for deadline in _deadlines(call))
        is_given_up = call.is_in_doubt and call.attempts >= call.tool.tries
        assert facts.newest_sample > (call.turn.sample or 0) or is_late or is_given_up


@law(10, "call.withdrawn")
def a_drop_says_if_the_call_may_have_happened(facts, event):
    assert bool(event.data.get("may_have_happened")) == facts.call.is_in_doubt


@law(10, "call.sent")
def the_next_turn_honours_retry_after(facts, event):
    assert not facts.call.must_perish or facts.now >= facts.call.turn.busy_until


def _late_landing(facts):
    """The call whose attempt reports in this step that it has landed, after a newer one."""
    data = facts.input.data
    if facts.input.kind != "attempt.ended" or data["ending"] != "done":
        return None
    call = facts.calls.get(data["key"])
    if not (call and call.must_perish and call.tool.effect != "none"):
        return None
    was_settled = call.ending and call.ended < facts.input.seq
    is_overtaken = any(
        call.last_sent < other.last_sent < facts.input.seq and other.tool.effect != "none"
        for other in call.run.calls
    )
    is_known = call.run.ended_at >= facts.pruned_before or not call.run.has_ended
    is_real = not (facts.lost_since or any(entry.kind == "call.unknown" for entry in facts.step))
    return call if was_settled and is_overtaken and is_known and is_real else None


def _may_command_again(facts, loop):
    tools = [*facts.spec.tools_in(loop)]
    asks = any(n.kind in ("ask_person", "agent", "plan") for n in loop.walk())
    is_harmless = all(tool.is_harmless for tool in tools) and not asks
    return is_harmless and any(tool.effect != "none" for tool in tools)


@law(10, "step.ended")
def no_late_landing_goes_unnoticed(facts, event):
    if call := _late_landing(facts):
        assert any(entry.kind == "call.landed_late" for entry in facts.step), call.key


@law(10, "step.ended")
def after_a_late_landing_a_loop_commands_again_or_people_are_told(facts, event):
    if not (call := _late_landing(facts)):
        return
    run, kinds = call.run, {entry.kind for entry in facts.step if entry.run == call.run.id}
    if kinds & {"run.escalated", "call.proposed", "simplex.switched"}:
        return
    running = (n for n in run.root.walk() if n.kind == "every" and run.statuses.get(n.path) == "R")
    loops = [loop for loop in running if _may_command_again(facts, loop)]
    assert loops and not run.has_ended, call.key
    # The sample of a turn that was lost is not acted on, except by a fallback.
    assert not all(_has_lost_its_last_turn(run, loop) for loop in loops), call.key


def _has_lost_its_last_turn(run, loop):
    calls, is_idle = run.beneath(loop), run.statuses.get(loop.children[0].path) == "I"
    is_lost = is_idle and calls and calls[-1].is_dropped and all(call.ending for call in calls)
    return is_lost and loop["beat"] == "sample" and not loop.under("simplex", 1)


def _begins_with_a_call(node):
    is_plain = node.kind in ("steps", "optional", "deadline", "parallel", "fallback", "retry")
    return node.kind == "act" or (is_plain and _begins_with_a_call(node.children[0]))


@law(10, "step.ended")
def no_loop_rests_while_an_old_command_is_in_force(facts, event):
    for run in (run for run in facts.runs.values() if run.is_overtaken):
        for loop in (node for node in run.root.walk() if node.kind == "every"):
            body = loop.children[0]
            is_calm = all(call.ending for call in run.beneath(loop))
            if run.statuses.get(body.path) == "S" and is_calm and facts.is_ticked(run, body):
                assert not (_may_command_again(facts, loop) and _begins_with_a_call(body)), run.id
