"""Law 7: a `Subtree` has a state of its own."""

from tests.soak.checker.checks import law


def _read_from(facts, event, field):
    """The amount that a node has taken from this field of its state, if it has."""
    is_its_own = not ({"undoes", "replaces"} & event.data.keys()) and facts.node.kind == "act"
    if is_its_own and facts.node["amount"] == field:
        yield (event.data["arguments"] or {}).get("amount")


@law(7, "call.proposed")
def a_node_sees_only_the_state_that_it_is_in(facts, event):
    for amount in _read_from(facts, event, "asked"):
        scope = facts.node.scope
        assert amount == (scope["amount"] if scope else facts.run.amount)


@law(7, "call.proposed")
def a_subtree_gives_out_its_outputs(facts, event):
    for amount in _read_from(facts, event, "given"):
        beside = (n for n in facts.run.root.walk() if n.kind == "subtree")
        assert amount in [n["amount"] for n in beside if n.scope is facts.node.scope]
