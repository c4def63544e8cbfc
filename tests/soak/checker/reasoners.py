"""Law 18: a reasoner only proposes."""

from tests.soak.checker.checks import law
from tests.soak.spec import REASONERS


def _is_proposed_by_a_reasoner(call):
    return call.node.lead and not call.undoes and call.tool.name not in REASONERS


@law(18, "call.sent")
def a_reasoner_calls_only_what_it_may(facts, event):
    if _is_proposed_by_a_reasoner(call := facts.call):
        assert call.tool.name in call.node.lead["tools"]
        assert call.node.lead["permission"] != "read-only" or call.tool.effect == "none"


@law(18, "call.done")
def a_reply_outside_the_contract_is_not_taken(facts, event):
    if facts.call.tool.name in REASONERS:
        assert event.data["result"] != {"amount": -1}


@law(18, "wire.departed")
def an_allowance_outlasts_restarts(facts, event):
    if (call := facts.call) and call.talk and not event.data["is_reconcile"]:
        if call.tool.name in REASONERS:
            assert call.talk.turns < call.node.lead["turns"]
        elif most := call.node.lead["calls"]:
            assert sum(other.attempts > 0 for other in call.talk.calls) <= most


@law(18, "call.sent")
def a_reasoner_does_not_repeat_what_is_irreversible(facts, event):
    call = facts.call
    if call.talk and call.tool.effect == "irreversible" and not (call.tool.repeats or call.sends):
        # Each turn of an `Every` is a job of its own.
        job = call.talk.calls if call.node.above("every") else call.run.calls
        for other in job if call.node.lead.kind == "agent" or job is call.run.calls else ():
            is_alike = other is not call and (other.tool, other.amount) == (call.tool, call.amount)
            if is_alike and (other.talk is call.talk or not other.node.above("every")):
                # A brake is never refused, even if an agent's call of its tool is queued.
                assert not (
                    other.is_ordinary and (other.ending == "done" or other.may_have_happened)
                )


@law(18, "call.refused")
def only_a_repeat_is_refused_as_one(facts, event):
    if event.data["by"] == "repeat":
        call = facts.call
        for other in (o for o in call.run.calls if o.tool == call.tool and o is not call):
            if call.amount in (other.first_amount, other.is_rejected and other.amount):
                return
        assert call.tool.effect == "irreversible" and not call.tool.repeats
        others = (c for c in call.run.calls if c is not call and c.ending in (None, "done"))
        assert any((other.tool, other.amount) == (call.tool, call.amount) for other in others)


@law(18, "call.proposed")
def a_task_waits_for_those_before_it(facts, event):
    node = facts.node
    if node.lead and node.parent.kind == "graft" and "undoes" not in event.data:
        # A retry may go back to a plan of an earlier turn.
        planned = (task for task in facts.run.tasks[node.lead] if task["id"] == node.name)
        done = {call.node.name for call in facts.run.beneath(node.lead) if call.ending == "done"}
        assert any(done >= {*t["after"]} and t["tool"] == event.data["tool"] for t in planned)
