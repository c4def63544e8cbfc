"""Laws 8 to 10: intents and outcomes, keys, and doubt."""

import math

from tests.soak.checker.checks import law
from tests.soak.checker.reactions import most_reactions
from tests.soak.spec import GARBLED, JOB_KINDS, REASONERS, SECOND, TIMEOUT


@law(6, "node.failed", "reflex.failed", "dwell.failed", "signal.kept")
def only_planted_errors_are_raised(facts, event):
    assert "Planted" in event.data.get("error", "")


@law(8, "wire.departed")
def the_intent_is_stored_first(facts, event):
    assert (event.data["key"], event.data["is_reconcile"]) in facts.intents


@law(8, "call.done")
def a_success_is_real_and_verified(facts, event):
    call = facts.call
    assert call.has_landed or call.key in facts.forgotten or call.tool.name in REASONERS
    assert event.data["result"] != GARBLED


@law(8, "call.done")
def a_large_result_is_a_hash(facts, event):
    assert len(str(event.data["result"])) < 4096


@law(8, "call.proposed")
def the_outcome_comes_before_the_next_step(facts, event):
    steps, node = facts.node.parent, facts.node
    if steps.kind in ("steps", "sequence"):
        for earlier in steps.children[: steps.children.index(node)]:
            if earlier.kind == "act":
                assert any(call.ending == "done" for call in facts.run.beneath(earlier))


@law(8, "day.ended")
def every_effect_is_in_the_ledger(facts, event):
    for call in facts.calls.values():
        is_cut_off = call.may_have_happened and call.run.root.outlasts_a_cancel()
        if call.has_landed and call.tool.effect != "none" and not is_cut_off:
            assert call.ending == "done" or call.was_let_go, (
                f"{call.key} landed, and is {call.ending}"
            )


@law(9, "wire.departed")
def arguments_are_fixed(facts, event):
    if call := facts.call:
        assert (event.data["tool"], event.data["amount"]) == (call.tool.name, call.amount)


@law(9, "call.proposed")
def no_two_calls_share_a_key(facts, event):
    assert facts.call is None


@law(9, "wire.landed")
def a_node_acts_once_a_turn(facts, event):
    if (call := facts.call) and not call.undoes and call.tool.effect != "none":
        others = [c for c in call.run.beneath(call.node) if c is not call and not c.undoes]
        assert sum(other.stands for other in others) < _most_turns(facts, call) * most_reactions(
            facts, call
        )


def _most_turns(facts, call):
    node, run = call.node, call.run
    if node.above("every") or node.lead or node.kind in JOB_KINDS:
        return math.inf
    for guard in node.under("finally", 1):
        tools = [facts.spec.tools[n["tool"]] for n in guard.children[1].walk() if n.kind == "act"]
        is_tried_again = run.retries or guard.above("retry", "simplex")
        if is_tried_again and all(tool.effect != "irreversible" for tool in tools):
            return math.inf
    turns = [loop["turns"] for loop in node.above("repeat", "for_each")]
    return math.prod(turns + [run.onsets[simplex] for simplex in node.under("simplex", 1)])


_COUNTED = ("repeat", "for_each")


@law(9, "run.ticked")
def each_turn_makes_a_new_call(facts, event):
    for path, status in event.data["statuses"].items():
        loop = facts.spec.nodes.get(path)
        if status == "S" and loop and loop.kind in _COUNTED and loop.children[0].kind == "act":
            done = [call for call in facts.run.beneath(loop) if call.ending == "done"]
            assert len(done) >= loop["turns"]


_NEED_EVERY_CHILD = {
    "steps", "sequence", "stock_parallel", "saga", "retry", "repeat", "for_each", "deadline",
    "finally", "subsume", "restrict", "allowance", "subtree",
}  # fmt: skip


def _needed_by(node):
    """The calls without which it cannot succeed, whatever the world does."""
    if node.kind == "act":
        yield node
    elif node.kind in _NEED_EVERY_CHILD or node.terms.get("until") == "all":
        for child in node.children:
            yield from _needed_by(child)
    elif node.kind == "simplex" and not node["recovers"]:
        yield from _needed_by(node.children[0])


@law(9, "run.ended")
def what_was_undone_is_done_again(facts, event):
    for node in _needed_by(facts.run.root) if event.data["status"] == "succeeded" else ():
        turns = math.prod(loop["turns"] for loop in node.above("repeat", "for_each"))
        standing = [c for c in facts.run.beneath(node) if c.stands and not c.undoes]
        assert len(standing) >= turns, f"the run succeeded without {node.path}"


@law(9, "call.sent")
def a_race_keeps_its_winner(facts, event):
    call = facts.call
    for race, child in call.node.way_up if call.is_new_work and call.tool.effect != "none" else ():
        is_run_anew = race.above("repeat", "for_each", "every", "simplex", "finally")
        assert is_run_anew or child in facts.run.winners.get(race, [child])


@law(10, "call.reconciling")
def only_a_doubt_is_reconciled(facts, event):
    assert facts.call.is_in_doubt or facts.lost_since


@law(10, "wire.landed")
def no_effect_lands_twice(facts, event):
    assert not (facts.call and facts.call.has_landed and facts.call.tool.effect != "none")


@law(10, "call.sent")
def a_resend_keeps_to_the_contract(facts, event):
    call, tool = facts.call, facts.call.tool
    assert call.ending is None and not call.is_flying
    assert call.attempts < tool.tries or tool.effect == "none"
    if call.is_in_doubt:
        assert tool.resend != "never"
        if tool.key_lifetime:
            assert facts.now + TIMEOUT * SECOND < call.first_sent_at + tool.key_lifetime * SECOND


@law(10, "call.refused", "call.withdrawn")
def doubt_is_never_guessed_away(facts, event):
    call = facts.call
    is_excused = call.may_perish or (event.kind == "call.withdrawn" and call.may_be_let_go)
    assert not call.may_have_happened or (is_excused and not call.is_flying)


@law(10, "step.ended")
def a_crash_leaves_calls_unknown(facts, event):
    if facts.input.kind == "driver.started":
        told = {entry.data.get("key") for entry in facts.step}
        assert {call.key for call in facts.cut_off} <= told
