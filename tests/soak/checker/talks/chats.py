"""What a chat's model is told, and when its user's yes counts."""

import json

from tests.soak.checker.talks.facts import law, said_in
from tests.soak.spec import SECOND
from tests.soak.talks.terms import CONTEXT, OFFERED, PROMPTS, YES

MOST_RESENDS = 5
FIRST_RESEND = 15 * SECOND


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
    left_out = {*heard} - {*shown} - run.summarised - run.withheld
    assert run.has_forgotten or left_out <= {t for it in run.turned_away for t in it.shown}


@law(18, "wire.carried")
def a_request_is_tried_again_without_what_is_new_or_what_is_older(facts, event):
    run = facts.call_of(event).run
    if event.data["tool"] == PROMPTS[0] and run.turned_away:
        before = {it for it in run.turned_away[0].shown if not _is_withheld(run, it)} - {*YES}
        shown = {*said_in(event.data["rows"])}
        parts = before & run.answered, before - run.answered
        # Once it has given up, a `Retry` above begins with the whole again.
        may_be_whole = len(run.turned_away) != run.whole_tries
        gone = before - shown
        assert (run.may_leave_out and gone in parts) or (may_be_whole and not gone), gone


@law(18, "chat.unanswered")
def a_chat_tries_with_less_before_it_apologises(facts, event):
    run = facts.runs[event.run]
    assert not 0 < len(run.turned_away) <= run.whole_tries


@law(18, "chat.withheld")
def a_part_is_left_out_for_good_only_if_that_has_cured_a_refusal(facts, event):
    assert facts.runs[event.run].cure is not None


@law(18, "call.proposed")
def words_are_sent_again_only_after_an_outage_and_a_pause(facts, event):
    """Each of the model's answers has words of its own."""
    if event.data["tool"] == "say" and event.data["arguments"]["text"].startswith("Answer"):
        run = facts.runs[event.run]
        earlier = _sayings(run, event.data["arguments"])
        # A preemption or a `Retry` above makes the same call anew, and numbers its key.
        if earlier and "-" not in event.data["key"]:
            last = earlier[-1]
            assert last.refused_by == "tries" and _resends(earlier) < MOST_RESENDS
            assert event.time >= last.settled + FIRST_RESEND
            theirs = (it for it in facts.messages.values() if it.customer == run.customer)
            assert not [it.id for it in theirs if it.place > last.place], "the user has written"


@law(18, "run.ended")
def a_chat_does_not_end_well_with_an_answer_still_to_send_again(facts, event):
    run = facts.runs[event.run]
    says = [call for call in run.calls if call.tool == "say"]
    if event.data["status"] == "succeeded" and says and not run.has_switched:
        last = says[-1]
        if last.refused_by == "tries" and last.arguments["text"].startswith("Answer"):
            is_given_up = _resends(_sayings(run, last.arguments)) == MOST_RESENDS
            assert is_given_up or len(run.heard) > last.heard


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
        assert _turn_of(call).heard != run.blind_at, "the latest of the chat was left out"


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


def _sayings(run, arguments):
    return [call for call in run.calls if call.tool == "say" and call.arguments == arguments]


def _resends(sayings):
    return sum("-" not in call.key for call in sayings[1:])


def _is_withheld(run, text):
    return (run.turned_away or run.has_withheld) and text.startswith("(left out")
