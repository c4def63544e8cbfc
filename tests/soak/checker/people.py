"""Laws 15 and 18 for several approvers, their edits, and what they have rejected."""

from tests.soak.checker.checks import law
from tests.soak.spec import SECOND

_YESES = ("request.signed", "request.approved", "request.edited")


@law(15, *_YESES)
def an_approval_is_a_yes_from_the_role(facts, event):
    request, answer = facts.requests[event.data["request"]], facts.input
    assert answer.kind == "answer.given" and answer.data["request"] == event.data["request"]
    assert answer.data["decision"] == "approve" and request.is_open
    if (by := answer.data["by"]) not in facts.roles[request.role]:
        for terms in request.terms:
            assert terms.passes_to and by in facts.roles[terms.passes_to]
            assert facts.now >= request.opened_at + terms.within * SECOND // 2


@law(15, *_YESES)
def an_approval_comes_in_time(facts, event):
    request = facts.requests[event.data["request"]]
    for terms in request.terms:
        assert facts.now < request.opened_at + terms.within * SECOND


@law(15, *_YESES)
def whoever_asked_does_not_approve(facts, event):
    terms = facts.requests[event.data["request"]].terms
    assert event.data["by"] not in {each.asked_by for each in terms}


@law(15, "call.sent")
def enough_different_people_said_yes_to_the_call_as_it_is(facts, event):
    call = facts.call
    for needed in facts.approvals_needed(call):
        assert len(call.yeses[needed.role] - {needed.asked_by}) >= needed.people


@law(15, "call.sent")
def one_of_several_does_not_act_alone_by_an_edit(facts, event):
    if (edit := facts.call.edit) and not facts.call.replaces:
        fewest = min((each.people for each in edit.terms), default=1)
        assert len(facts.call.yeses[edit.role]) >= fewest


@law(15, "request.edited")
def an_edit_is_allowed_and_comes_before_any_attempt(facts, event):
    request = facts.requests[event.data["request"]]
    assert all(each.edits for each in request.terms)
    assert not (request.call.attempts or request.call.may_have_happened)


@law(18, "request.opened")
def a_reasoner_does_not_put_a_rejected_call_again(facts, event):
    call = facts.call
    if call and call.talk and call.node.lead.kind == "agent" and not call.edit:
        is_reopened = "-" in call.key
        earlier = (other for other in call.talk.calls if other.is_rejected and other is not call)
        alike = (o for o in earlier if (o.tool, o.amount) == (call.tool, call.amount))
        assert is_reopened or not any(other.ended < call.proposed for other in alike)
