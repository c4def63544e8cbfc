"""Law 9 in "a condition, or else act": what is made anew when the condition turns."""

import math

from tests.soak.checker.checks import law
from tests.soak.spec import CHOICES


def _may_repeat(facts, node):
    return node.terms.get("again") or facts.spec.tools[node["tool"]].is_harmless


def _holds_a_choice(top):
    return any(node.kind in CHOICES for node in top.walk())


def most_reactions(facts, call):
    """How often the call's node may act in one turn of the loops above it."""
    node, most = call.node, 1
    is_a_mild_clean_up = call.is_clean_up and call.tool.is_mild
    if node.lead or not (_may_repeat(facts, node) or is_a_mild_clean_up):
        return 1
    for sequence, step in node.way_up if call.tool.is_harmless else ():
        earlier = sequence.children[: sequence.children.index(step)]
        if sequence.kind == "sequence" and any(map(_holds_a_choice, earlier)):
            most += sum(other.sends + 1 for each in earlier for other in call.run.beneath(each))
            # One that is unsettled is taken up again at each turn of its condition.
            most += facts.alarms - call.run.alarms_before
    for choice, alternative in node.way_up:
        if choice.kind in CHOICES and not choice.under("finally", 1):
            earlier = choice.children[: choice.children.index(alternative)]
            if any(each.kind != "condition" for each in earlier):
                return math.inf
            if earlier or alternative.kind in ("steps", "sequence"):
                most *= 1 + facts.alarms - call.run.alarms_before
    return most


@law(9, "call.proposed")
def a_payment_is_never_repeated_unless_it_says_so(facts, event):
    """This judges the proposal, so it does not wait for both to land."""
    node = facts.node
    is_in_a_loop = node.above("every", "repeat", "for_each", "finally") or node.under("simplex", 1)
    if node.kind == "act" and "undoes" not in event.data and not is_in_a_loop:
        made = (call for call in facts.run.beneath(node) if not (call.undoes or call.undo))
        if not _may_repeat(facts, node) and facts.spec.tools[node["tool"]].effect != "none":
            assert all(call.ending in ("refused", "withdrawn") for call in made)


def _steps_of(node):
    if node.kind == "act":
        yield node
    elif node.kind in ("steps", "sequence"):
        for child in node.children:
            yield from _steps_of(child)


@law(9, "run.ticked")
def a_lapsed_condition_repeats_a_harmless_call(facts, event):
    for alternative, lapsed in facts.run.lapses.items():
        # A turn that is taken again gives the results that it had.
        is_kept = alternative.above("repeat", "for_each") or alternative.under("finally", 1)
        was, now = (it.get(alternative.path) for it in (facts.run.statuses, event.data["statuses"]))
        if now == "S" != was and not is_kept:
            for act in _steps_of(alternative):
                if _may_repeat(facts, act) and facts.spec.tools[act["tool"]].effect != "none":
                    done = (call for call in facts.run.beneath(act) if call.ending == "done")
                    assert any(call.proposed > lapsed for call in done), act.path


def _reactions_before_a_wait(facts, event, status):
    """The earlier steps of each reactive sequence whose last wait has just got this status."""
    for path, now in event.data["statuses"].items():
        wait = facts.spec.nodes.get(path)
        if now == status and wait and wait.kind == "wait" and wait.parent:
            is_kept = wait.above("repeat", "for_each") or wait.under("finally", 1)
            if wait.parent.terms.get("reacts") and not is_kept:
                yield wait.parent.children[:-1]


@law(9, "run.ticked")
def an_overruled_command_is_sent_again(facts, event):
    for reaction, *commands in _reactions_before_a_wait(facts, event, "R"):
        for act in commands:
            tool = facts.spec.tools[act["tool"]]
            if tool.is_harmless and tool.effect != "none" and _reacts_whole(facts, reaction):
                last = max(call.proposed for call in facts.run.beneath(act))
                acts = (c for c in facts.run.beneath(reaction) if c.tool.effect != "none")
                assert not any(call.attempts and call.proposed > last for call in acts), act.path


@law(9, "run.ticked")
def no_wrapper_hides_a_condition(facts, event):
    for wrapper, *_ in _reactions_before_a_wait(facts, event, "S"):
        choice = wrapper.children[0]
        if choice.kind == "fallback" and wrapper.kind not in CHOICES:
            condition, statuses = choice.children[0], facts.run.statuses | event.data["statuses"]
            if condition.kind == "condition" and _reacts_whole(facts, wrapper):
                assert statuses[condition.path] != ("F" if facts.world["alarm"] else "S")


def _reacts_whole(facts, top):
    plain = ("retry", "deadline", "saga", "steps", "condition", *CHOICES)
    return all(n.kind in plain or (n.kind == "act" and _may_repeat(facts, n)) for n in top.walk())
