"""A chat whose user changes their mind, or whose model, tools or channel fail."""

from datetime import timedelta

import pytest
from pydantic import SecretStr

import bt_exec as bt
from tests.chats.desk import Talk, Wrote, desk, obedient, simulated


def test_a_message_withdraws_a_call_that_waits_for_staff():
    it = simulated(permission="ask", asks=bt.Confirmation())
    it.write("cancel big", "yes", "yes")
    assert [request.role for request in it.sim.approvals()] == ["boss"]
    it.write("STOP")
    assert (it.sim.approvals(), it.gone, it.said[-1]) == ([], [], "re STOP")


@pytest.mark.parametrize(("interruptible", "gone"), [(True, []), (False, ["7"])])
def test_no_effect_overtakes_a_message_that_came_while_the_model_thought(interruptible, gone):
    it = simulated(manual=["serve"], interruptible=interruptible)
    it.write("cancel 7", "wait, no")
    while it.sim.in_flight():
        it.sim.end(it.sim.in_flight()[0])
    assert (it.gone, it.said) == (gone, ["re wait, no"])


def test_a_call_that_is_out_is_seen_through():
    it = simulated(manual=["cancel"])
    it.write("cancel 7 8", "wait, no")
    it.sim.end(it.sim.in_flight()[0])
    assert (it.gone, [row.refusal is None for row in it.seen[-1].history[1:3]]) == (
        ["7"],
        [True, False],
    )


def test_law_11_its_words_are_no_point_of_no_return():
    it = desk()
    free = it.unit.tool(it.cancel.function, name="free", effect="reversible")
    hold = it.unit.tool(it.cancel.function, name="hold", undo=free)
    script = bt.Scripted(bt.Use(hold, {"chat": "ann", "order": "7"}), "Held.")
    serve = it.unit.prompt("holding", instructions="", reasoner=script)
    chat = bt.Chat(serve, hears=Wrote, says=it.say, tools=[hold], permission="act")
    it.unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, name="t")(
        lambda: bt.Saga(chat)
    )
    sim = bt.Simulator(it.unit, real=it.unit.tools)
    sim.send(Wrote(text="one"))
    sim.cancel("r2", by="op")
    assert len(sim.landed(free)) == 1


def turning_away(is_unwelcome, how=bt.Refused):
    def model(prompt):
        return bt.Scripted(how if is_unwelcome(repr(prompt.history)) else obedient)(prompt)

    return simulated(model)


@pytest.mark.parametrize("how", [bt.Refused("400"), ""])
def test_a_message_that_the_provider_turns_away_spoils_no_later_one(how):
    it = turning_away(lambda history: "filth" in history, how)
    it.write("one", "filth", "filth again", "four")
    assert (it.said[-1], it.seen[-1].history[0].text) == ("re four", "one")


def test_no_effect_goes_out_past_a_message_that_the_model_could_not_read():
    def model(prompt):
        if "filth" in repr(prompt.history):
            raise bt.Refused
        return (
            "What?"
            if "could not be read" in repr(prompt.history)
            else bt.Use("cancel", {"order": "7"})
        )

    it = simulated(model, manual=["serve"])
    it.write("cancel 7", "NO, you filth")
    while it.sim.in_flight():
        it.sim.end(it.sim.in_flight()[0])
    assert (it.gone, it.said) == ([], ["What?"])


def test_one_refusal_by_chance_blanks_nothing():
    it = simulated()
    it.sim.script(it.serve, bt.Refused("401"))
    it.write("one")
    assert it.said == ["re one"]


def test_a_history_that_the_provider_turns_away_is_left_out():
    it = turning_away(lambda history: history.count("x") > 1000)
    it.write(*(f"{number} " + "x" * 400 for number in range(4)), "last")
    assert it.said[-2:] == ["re 3 " + "x" * 18, "re last"]


def test_a_refusal_that_no_omission_cures_blanks_nothing():
    is_down = [True]
    it = turning_away(lambda history: is_down)
    it.write("my order is A-7")
    is_down.clear()
    it.write("two")
    assert (it.said[0][:5], it.seen[-1].history[0].text) == ("Sorry", "my order is A-7")


def test_words_wait_out_an_outage_of_the_channel():
    it = simulated()
    it.sim.script(it.say, *[bt.Busy()] * 7)
    it.write("cancel 7")
    it.sim.advance("2m")
    assert (it.said, len(it.seen), it.gone) == (["cancel done"], 2, ["7"])


def test_a_delegate_is_interrupted_too():
    it = desk()
    script = bt.Scripted(bt.Use(it.cancel, {"chat": "ann", "order": "big"}), "done")
    helper = it.unit.prompt("helper", instructions="", reasoner=script)
    lead = it.unit.prompt("lead", instructions="", reasoner=bt.Scripted(bt.Use("helper"), "ok"))
    terms = {"tools": [it.cancel], "permission": "act"}
    chat = bt.Chat(lead, hears=Wrote, says=it.say, delegates=[bt.Agent(helper, **terms)], **terms)
    it.unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, state=Talk, name="t")(
        lambda: chat
    )
    sim = play(it.unit)
    assert len(sim.approvals()) == 1
    sim.send(Wrote(text="wait, no"))
    assert (sim.approvals(), "ok" in it.said) == ([], True)


def test_a_question_that_has_expired_is_not_sent():
    it = simulated(permission="ask", asks=bt.Confirmation(within=60))
    it.sim.script(it.say, bt.Busy(retry_after=100))
    it.write("cancel 7")
    it.sim.advance(200)
    assert [text[:18] for text in it.said] == ["cancel was refused"]


def test_a_yes_does_not_count_if_an_older_question_has_landed_since():
    it = simulated(permission="ask", asks=bt.Confirmation())
    it.sim.script(it.say, bt.After(100))
    it.write("cancel 7")
    it.sim.advance(40)
    it.write("cancel 8")
    it.sim.advance(70)
    it.write("yes")
    assert (it.gone, '"8"' in it.said[-1]) == ([], True)
    it.write("yes")
    assert it.gone == ["8"]


def test_words_in_doubt_hold_up_nothing():
    it = simulated(idle="1h")
    it.sim.script(it.say, bt.Unknown())
    it.write("one")
    it.sim.advance("2h")
    it.write("two")
    assert (it.said, "may not have reached" in it.seen[-1].history[2].text) == (["re two"], True)
    it.sim.settle("ann", it.sim.run("ann").in_doubt[0], happened=False, by="op")
    it.sim.advance("1h")
    assert it.sim.run("ann").status == "succeeded"


def test_a_question_in_doubt_confirms_nothing():
    it = simulated(permission="ask", asks=bt.Confirmation())
    it.sim.script(it.say, bt.Unknown())
    it.write("cancel 7", "yes")
    assert (it.gone, it.sim.approvals()) == ([], [])


def test_a_channel_that_refuses_everything_costs_three_requests():
    it = simulated()
    it.sim.script(it.say, then=bt.Refused("blocked"))
    it.write("one")
    assert (len(it.seen), it.sim.run("ann").status) == (3, "waiting")


def test_a_question_that_raises_is_put_in_plain_words():
    it = simulated(permission="ask", asks=bt.Confirmation(lambda arguments: arguments.amount))
    it.write("cancel 7", "yes")
    assert (it.said[0][:14], it.gone) == ("Please confirm", ["7"])
    assert "amount" in next(it.sim.ledger(kind="node.failed")).data["error"]


def test_a_yes_from_a_slow_clock_counts_once_it_is_dated_after_the_first_asking():
    it = simulated(permission="ask", asks=bt.Confirmation())
    it.write("cancel 7")
    for gone in ([], ["7"]):
        it.sim.advance(5)
        it.write("yes", time=it.sim.now - timedelta(seconds=8))
        assert it.gone == gone


def reading(read, *script, **terms):
    it = desk()
    tool = it.unit.tool(read, effect="none", backoff=0)
    seen = []

    def model(prompt):
        seen.append(prompt)
        return bt.Scripted(*script, "ok")(prompt)

    serve = it.unit.prompt("reading", instructions="", reasoner=model)
    chat = bt.Chat(serve, hears=Wrote, says=it.say, tools=[tool], **terms)
    it.unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, name="t")(lambda: chat)
    return it.unit, seen


def play(unit, text="one"):
    sim = bt.Simulator(unit, real=unit.tools)
    sim.send(Wrote(text=text))
    return sim


def test_law_6_no_model_reads_the_text_of_an_exception():
    def read() -> str:
        raise ConnectionError("postgres://app:hunter2@db")

    unit, seen = reading(read, bt.Use("read"))
    sim = play(unit)
    assert seen[-1].history[-1].refusal == "read was refused (tries): it failed with an error"
    assert "hunter2" in next(sim.ledger(kind="call.refused")).data["reason"]


def test_one_turns_results_and_one_message_fit_the_context():
    def read() -> str:
        return "界" * 9000

    unit, seen = reading(read, [bt.Use("read")] * 8, context=4000)
    play(unit, "x" * 19_000)
    assert max(len(repr(prompt.history).encode()) for prompt in seen) < 3 * 4000


def test_law_21_after_a_deploy_it_goes_on_with_the_new_tools():
    def read(new: int = 0) -> str:
        return "b"

    def old() -> str:
        return "a"

    old.__name__ = "read"
    sim = play(reading(old, bt.Use("read"))[0])
    unit, seen = reading(read)
    sim.restart(unit)
    sim.send(Wrote(text="two"))
    [tool] = seen[-1].tools
    assert ([*tool.schema["properties"]], seen[-1].history[0].text) == (["new"], "one")


def test_what_could_never_work_is_a_definition_error():
    class Whispered(bt.Signal, type="whispered"):
        text: SecretStr

    it = desk(around=lambda chat: bt.Restrict(bt.Authority(up_to="none"), chat))
    with pytest.raises(bt.DefinitionError, match="could say nothing"):
        bt.check(it.unit)
    with pytest.raises(bt.DefinitionError, match="Make it a str"):
        bt.Chat(it.serve, hears=Whispered, says=it.say)
