"""Law 9 in "a condition, or else act": what is made anew when the condition turns."""

import math

from tests.soak.checker.checks import law
from tests.soak.spec import CHOICES


def _may_repeat(facts, node):
    return node.terms.get("again") or facts.spec.tools[node["tool"]].is_harmless


def most_reactions(facts, call):
    """How often the call's node may act in one turn of the loops above it."""
    node, most = call.node, 1
    is_a_mild_clean_up = call.is_clean_up and call.tool.is_mild
    if node.lead or not (_may_repeat(facts, node) or is_a_mild_clean_up):
        return 1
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
        if event.data["statuses"].get(alternative.path) == "S" and not is_kept:
            for act in _steps_of(alternative):
                if _may_repeat(facts, act) and facts.spec.tools[act["tool"]].effect != "none":
                    done = (call for call in facts.run.beneath(act) if call.ending == "done")
                    assert any(call.proposed > lapsed for call in done), act.path
