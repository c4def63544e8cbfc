"""What a chat's model is told, and when its user's yes counts."""

import json

from tests.soak.checker.talks.facts import law, said_in
from tests.soak.talks.terms import CONTEXT, OFFERED, PROMPTS, YES


@law(15, "request.approved")
def a_confirmation_is_a_yes_after_its_question(facts, event):
    call, role = facts.requests[event.data["request"]]
    if role != "the user":
        return
    run, yes = call.run, call.run.heard[-1]
    assert yes.text in YES and yes.id not in run.confirmed_by, f"{yes.id} is no new yes"
    says = [each for each in run.calls if each.tool == "say" and each.place > call.asked_place]
    wanted = f"{call.tool}\namount: {call.arguments['amount']}\n"
    questions = [each for each in says if each.landed and wanted in each.arguments["text"]]
    assert any(each.landed_place < yes.place and each.landed <= yes.time for each in questions)


@law(15, "request.approved")
def only_the_user_confirms(facts, event):
    _, role = facts.requests[event.data["request"]]
    assert role != "the user" or facts.last_input != "answer.given"


@law(18, "wire.carried")
def the_model_hears_each_message_once_and_in_order(facts, event):
    if event.data["tool"] != PROMPTS[0]:
        return
    call, run = facts.call_of(event), facts.call_of(event).run
    shown = [
        text
        for text in said_in(event.data["rows"])
        if text not in YES and not _is_withheld(run, text)
    ]
    heard = [each.text for each in run.heard[: call.heard] if each.text not in YES]
    assert shown == [text for text in heard if text in shown]
    assert run.has_forgotten or {*heard} <= {*shown} | run.summarised | run.turned_away


@law(18, "call.sent")
def no_effect_goes_out_before_the_model_has_read_the_news(facts, event):
    call = facts.call_of(event)
    if facts.terms.theme == "chats" and call.tool in ("hold", "pay", "wire") and not call.sends:
        run = call.run
        read = run.heard[: _turn_of(call).heard]
        theirs = (each for each in facts.messages.values() if each.customer == run.customer)
        news = [
            it.id for it in theirs if it.place > run.place and it.text not in YES and it not in read
        ]
        assert not news, news


@law(18, "wire.carried")
def a_history_stays_near_its_limit(facts, event):
    if event.data["tool"] == PROMPTS[0]:
        history = [row for row in event.data["rows"] if "tool" not in row]
        assert len(json.dumps(history, separators=",:")) // 3 < 2 * CONTEXT


@law(18, "wire.carried")
def the_model_is_told_each_calls_own_result(facts, event):
    for told in (row["observation"] for row in event.data["rows"] or () if "observation" in row):
        if told["refusal"] is None and not _is_withheld(facts.call_of(event).run, told["result"]):
            call, asked = facts.calls[told["result"]], json.loads(told["arguments"])
            assert call.landed and call.run is facts.call_of(event).run
            assert (call.tool, call.arguments["amount"]) == (told["tool"], asked["amount"])


@law(18, "call.proposed")
def only_reads_go_side_by_side(facts, event):
    if facts.terms.theme == "chats" and event.data["tool"] in OFFERED:
        calls = facts.runs[event.run].calls
        others = {call.tool for call in calls if call.tool in OFFERED and not call.outcome}
        # A read that a deploy has taken off the allowlist is no longer waited for.
        others -= {"read"} if facts.was_deployed else set()
        assert not others or others | {event.data["tool"]} == {"read"}


@law(18, "call.sent")
def the_first_reads_of_a_turn_are_proposed_together(facts, event):
    call = facts.call_of(event)
    if facts.terms.theme != "chats" or call.tool != "read" or call.sends or facts.was_deployed:
        return
    turn = _turn_of(call)
    tools = [use["tool"] for use in turn.uses] + ["none"]
    leading = next(place for place, tool in enumerate(tools) if tool != "read")
    assert (
        sum(each.tool == "read" and each.place > turn.place for each in call.run.calls) >= leading
    )


def _turn_of(call):
    """The request whose reply has proposed it."""
    earlier = [each for each in call.run.calls if each.place < call.place]
    return next(each for each in reversed(earlier) if each.tool == PROMPTS[0])


def _is_withheld(run, text):
    """What came with a request that the provider has refused is left out of later ones."""
    return run.was_turned_away and text.startswith("(left out")
