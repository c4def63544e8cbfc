"""An agent that hears and says."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.chats.desk import Talk, Wrote, desk, obedient, simulated


def lines(prompt):
    return [(row.role, row.text) for row in prompt.history if isinstance(row, bt.Message)]


def test_it_remembers_over_days_and_restarts():
    it = simulated()
    it.write("one")
    it.sim.restart(after="3d")
    it.write("two")
    assert lines(it.seen[-1]) == [("user", "one"), ("agent", "re one"), ("user", "two")]
    assert (it.said, len(it.seen)) == (["re one", "re two"], 2)
    assert bt.check_replay(it.unit, it.sim).difference is None


def test_each_key_has_a_history_of_its_own():
    it = simulated()
    it.write("one")
    it.sim.send(Wrote(chat="bob", text="two"))
    assert lines(it.seen[-1]) == [("user", "two")]
    assert [each.chat for each in it.sim.landed(it.say)] == ["ann", "bob"]


def test_messages_that_come_while_it_thinks_are_answered_together():
    it = simulated(manual=["serve"])
    it.write("one", "two", "three")
    while it.sim.in_flight():
        it.sim.end(it.sim.in_flight()[0])
    assert it.said == ["re one", "re three"]
    assert lines(it.seen[-1])[-2:] == [("user", "two"), ("user", "three")]


def test_silence_ends_it_and_the_next_message_starts_another():
    it = simulated(idle="1h")
    it.write("one")
    it.sim.advance("1h")
    it.write("two")
    assert [run.status for run in it.sim.runs()] == ["succeeded", "waiting"]


def test_law_1_messages_that_come_as_the_run_ends_start_the_next():
    it = simulated(idle=60, around=lambda chat: bt.Steps(chat, bt.Wait(10)))
    it.write("one")
    it.sim.advance(65)
    it.write("two", "three")
    it.sim.advance(5)
    assert lines(it.seen[-1]) == [("user", "two"), ("user", "three")]
    assert not [*it.sim.ledger(kind="signal.ignored")]
    assert bt.check_replay(it.unit, it.sim).difference is None


def test_the_story_tells_each_message_that_it_took():
    it = simulated()
    it.write("one")
    it.write("two", id="m2")
    assert "takes signal m2 from local: wrote. It says: chat=ann, text=two" in " ".join(
        repr(bt.explain(it.sim, "ann")).split()
    )


def test_a_picture_reaches_the_reasoner_as_a_file():
    it, photo = simulated(), bt.File(media_type="image/png", data=b"\x89PNG\xff\xfe")
    it.sim.send(Wrote(text="look", photo=photo))
    assert it.seen[0].history == [bt.Message("user", "look", [photo])]


def test_an_outage_costs_one_answer_and_not_the_history():
    def flaky(prompt):
        return 1 / 0 if prompt.history[-1].text == "two" else obedient(prompt)

    it = simulated(flaky)
    it.write("one", "two", "three")
    assert [text[:8] for text in it.said] == ["re one", "Sorry, I", "re three"]
    assert len(lines(it.seen[-1])) == 5


def test_a_model_that_never_answers_is_cut_off():
    it = simulated(lambda prompt: bt.Use("nothing"), max_turns=3, apology=None)
    it.write("one")
    assert (len(it.seen), it.sim.run("ann").reason) == (3, "3 requests have brought no answer")


def test_its_allowance_spans_the_chat_and_fails_it():
    it = simulated(allowance=bt.Allowance(turns=2))
    it.write("one", "two", "three")
    assert (it.said[-1][:5], it.sim.run("ann").reason[-24:]) == (
        "Sorry",
        "its turns: 2 are allowed",
    )


def test_words_that_a_rule_refuses_go_back_to_the_model():
    it = desk(lambda prompt: "fine" if isinstance(prompt.history[-1], bt.Note) else "rude")
    it.unit.rule(it.say)(lambda arguments: arguments.text != "rude" or "be polite")
    bt.Simulator(it.unit, real=it.unit.tools).send(Wrote(text="one"))
    assert (it.said, it.seen[-1].history[-1].text[-9:]) == (["fine"], "be polite")


def test_a_typed_answer_can_end_it():
    class Reply(BaseModel):
        text: str
        is_last: bool = False

    class State(Talk):
        reply: Reply | None = None

    unit = bt.Unit("u")
    say = unit.tool(desk().say.function, grant=True)
    script = bt.Scripted(Reply(text="hi"), Reply(text="bye", is_last=True))
    serve = unit.prompt("serve", instructions="", answers=Reply, reasoner=script)
    chat = bt.Chat(
        serve, hears=Wrote, says=say, into="reply", until=lambda state: state.reply.is_last
    )
    unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, state=State)(lambda: chat)
    sim = bt.Simulator(unit)
    sim.send(Wrote(text="one"))
    sim.send(Wrote(text="two"))
    assert ([a.text for a in sim.landed(say)], sim.run("ann").status) == (
        ["hi", "bye"],
        "succeeded",
    )


def test_a_chat_that_another_signal_starts_speaks_first_and_hears_its_match():
    class Delayed(bt.Signal, type="delayed"):
        chat: str

    unit = bt.Unit("u")
    say = unit.tool(desk().say.function, grant=True)
    serve = unit.prompt("serve", instructions="", reasoner=bt.Scripted("It is late.", "Noted."))
    match = {"chat": lambda signal: signal.chat}
    unit.tree(on=Delayed)(lambda: bt.Chat(serve, hears=Wrote, says=say, match=match))
    sim = bt.Simulator(unit)
    for signal in (Delayed(chat="ann"), Wrote(chat="bob", text="no"), Wrote(text="ok")):
        sim.send(signal)
    assert [each.text for each in sim.landed(say)] == ["It is late.", "Noted."]


def test_a_listener_gets_the_text_as_it_comes_or_else_whole(caplog):
    def streaming(prompt):
        for piece in ("Hel", "lo") if prompt.turn else ():
            prompt.stream(piece)
        return "Hello"

    chunks = []
    it = simulated(streaming, prompt={"listener": chunks.append})
    it.write("one", "two")
    assert [(each.key, each.text) for each in chunks] == [
        ("ann", t) for t in ("Hello", "Hel", "lo")
    ]
    assert len({each.request for each in chunks}) == 2
    it = simulated(streaming, prompt={"listener": lambda chunk: 1 / 0})
    it.write("one")
    assert (it.said, "ZeroDivisionError" in caplog.text) == (["Hello"], True)


def summarising(prompt):
    return "SUMMARY" if prompt.name == "serve summary" else obedient(prompt)


def test_law_20_a_long_history_is_summarised_and_stored_in_proportion():
    it, sizes = simulated(summarising, context=2000), []
    for number in range(120):
        it.write(f"cancel {number}" if number % 5 == 0 else f"{number} " + "x" * 500)
        sizes.append(sum(len(text) for _, text in it.sim._state.scan("")))
    turns = [prompt for prompt in it.seen if prompt.name == "serve"]
    assert max(len(repr(prompt.history)) for prompt in turns) < 3 * 2000
    assert (turns[-1].history[0].data, turns[-1].tools[0].name) == ("SUMMARY", "cancel")
    assert (len(it.said), len(it.gone)) == (120, 24)
    assert sizes[-1] - sizes[59] < 60 * 500
    told = repr([prompt.case for prompt in it.seen]) + repr(turns[-1].history)
    assert all(f"{number} xxx" in told for number in range(120) if number % 5)


def test_with_no_summary_the_older_part_is_left_out_only_at_the_limit():
    it = simulated(lambda p: 1 / 0 if "summary" in p.name else obedient(p), context=2000)
    it.write(*["x" * 500] * 20)
    turns = [prompt for prompt in it.seen if prompt.name == "serve"]
    assert (len(it.said), "no longer at hand" in turns[-1].history[0].text) == (20, True)
    assert 4500 < max(len(repr(prompt.history)) for prompt in turns) < 6500


def test_a_scripted_chat_needs_no_script_for_its_summaries():
    unit = bt.Unit("u")
    say = unit.tool(desk().say.function, grant=True)
    serve = unit.prompt("serve", instructions="", reasoner=bt.Scripted("ok"))
    chat = bt.Chat(serve, hears=Wrote, says=say, context=500)
    unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True)(lambda: chat)
    sim = bt.Simulator(unit)
    for _ in range(8):
        sim.send(Wrote(text="x" * 400))
    assert all(entry.data["is_summarised"] for entry in sim.ledger(kind="chat.compacted"))
    assert len(sim.landed(say)) == 8 and next(sim.ledger(kind="chat.compacted"))


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        ({"words": "body"}, "field of Wrote that holds"),
        ({"match": {"chat": lambda state: state.chat}}, "give it no match="),
        ({"context": 10}, "500 tokens or more"),
        ({"yes": ["!"]}, "words that confirm"),
        ({"bind": {"nobody": 1}}, "none of its tools"),
    ],
)
def test_a_wrong_chat_is_a_definition_error(terms, problem):
    with pytest.raises(bt.DefinitionError, match=problem):
        bt.check(desk(**terms).unit)


def test_a_tree_that_could_lose_a_message_is_a_definition_error():
    it = desk()
    again = bt.Chat(it.serve, hears=Wrote, says=it.say)
    it.unit.tree(on=Wrote, key=lambda wrote: wrote.chat, name="once")(lambda: again)
    with pytest.raises(bt.DefinitionError, match="again=True"):
        bt.check(it.unit)


def test_a_file_in_a_result_is_neither_cut_nor_weighed_as_text():
    photo, it = bt.File(media_type="image/png", data=bytes(90_000)), desk()

    @it.unit.tool(effect="none")
    def look() -> dict[str, bt.File]:
        return {"photo": photo}

    seen = []
    script = bt.Scripted(bt.Use(look), lambda prompt: seen.extend(prompt.history) or "Nice.")
    see = it.unit.prompt("see", instructions="", reasoner=script)
    chat = bt.Chat(see, hears=Wrote, says=it.say, tools=[look], context=4000)
    it.unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, name="see")(lambda: chat)
    bt.Simulator(it.unit, real=it.unit.tools).send(Wrote(text="one"))
    assert (seen[0].text, bt.File(**seen[1].result["photo"])) == ("one", photo)
