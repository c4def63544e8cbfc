import json

import pytest
from pydantic import BaseModel, SecretStr

import bt_exec as bt
from bt_exec.adapters import Playback, Recorder
from tests.adapters.rig import (
    Asked,
    Question,
    Verdict,
    asking,
    execute,
    prompt_on,
    results,
    simulate,
    with_tree,
)
from tests.chats.desk import Wrote, desk
from tests.executive.parts import entries

OLD_LINE = (
    '{"prompt":"count","case":{"query":"a"},"answer":"{\\"count\\":1}","model":"","input_to'
    'kens":0,"output_tokens":0,"asked":{"version":"5feceb66ffc86f38","instructions":"8fca'
    '775c6f7410b4","schema":"bddb7fbf18106ac0","case":"1f15c6b1aa2b3fed","tools":"4f53cda'
    '18c2baa0c","history":"4f53cda18c2baa0c","repairs":"5feceb66ffc86f38"}}'
)


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "replies.jsonl"


def counter(prompt):
    return {"count": len(prompt.case.query)}


def prompt(query="a"):
    return bt.Prompt("count", "Count them.", Question(query=query), Verdict)


def agent(reasoner):
    unit = bt.Unit("test")

    @unit.tool(effect="none", simulate=lambda shelf: shelf * 2)
    def look(shelf: int) -> int:
        return shelf * 2

    counting = prompt_on(unit, reasoner, simulate=reasoner, tries=4)
    return with_tree(unit, bt.Agent(counting, tools=[look], into="verdict"))


def test_a_real_conversation_plays_back_in_the_simulator(tmp_path, tape):
    script = bt.Scripted(
        bt.Busy(),
        [bt.Use("look", {"shelf": 1}), bt.Use("look", '{"shelf"')],
        bt.Use("look", {"shelf": 2}),
        "Sure!",
        {"count": float("nan")},
        bt.Answer(Verdict(count=6), model="small", input_tokens=30, output_tokens=7),
    )

    async def model(prompt):
        return script(prompt)

    def story(records):
        replies = entries(records, "reasoner.replied")
        costs = [(r["model"], r["input_tokens"], r["output_tokens"]) for r in replies]
        rejected = entries(records, "reasoner.rejected")
        return results(records, "look"), results(records, "count")[-1], costs, len(rejected)

    live = story(execute(agent(Recorder(model, tape)), tmp_path))
    assert live == ([2, 4], {"count": 6}, [("", 0, 0)] * 4 + [("small", 30, 7)], 2)
    assert story(simulate(agent(Playback(tape)))) == live


def test_cases_may_come_in_any_order(tmp_path, tape):
    for query in ("a", "b\u2028b"):
        Recorder(counter, tape)(prompt(query))
    records = execute(asking(Playback(tape)), tmp_path, Asked(query="b\u2028b"), Asked(query="a"))
    assert results(records, "count") == [{"count": 3}, {"count": 1}]


@pytest.mark.parametrize(
    ("terms", "query", "part"),
    [({}, "b", "case"), ({"instructions": "Guess."}, "a", "instructions")],
)
def test_a_changed_prompt_gets_no_reply_and_is_told_what_changed(tape, terms, query, part):
    Recorder(counter, tape)(prompt("a"))
    [run] = simulate(asking(counter, simulate=Playback(tape), **terms), Asked(query=query)).runs()
    assert run.status == "failed"
    assert f"the nearest differs in its {part}. Record it again." in run.reason


def test_recording_again_replaces_a_reply(tape):
    Recorder(counter, tape)(prompt())
    Recorder(lambda _: {"count": 9}, tape)(prompt())
    assert json.loads(Playback(tape)(prompt()).value) == {"count": 9}


def test_a_line_cut_anywhere_costs_only_that_reply(tape):
    for query in ("a", "开始"):
        Recorder(counter, tape)(prompt(query))
    whole = tape.read_bytes()
    for end in range(whole.index(b"\n"), len(whole)):
        tape.write_bytes(whole[:end])
        Recorder(counter, tape)(prompt("ccc"))
        playback = Playback(tape)
        assert [playback(prompt(q)).value for q in ("a", "ccc")] == ['{"count":1}', '{"count":3}']


def test_a_secret_in_the_case_stays_out_of_the_file(tape):
    class Login(BaseModel):
        password: SecretStr

    asked = bt.Prompt("count", "", Login(password="hunter2"), Verdict)
    Recorder(lambda _: {"count": 1}, tape)(asked)
    assert "hunter2" not in tape.read_text()
    assert Playback(tape)(asked).value == '{"count":1}'


@pytest.mark.parametrize("text", ["my notes\n", '{"id": "e1"}\n', '{"prompt": 1}\n'])
def test_a_file_of_another_kind_is_refused_untouched(tape, text):
    tape.write_text(text)
    for make in (Playback, lambda path: Recorder(counter, path)):
        with pytest.raises(bt.DefinitionError, match="line 1, is not a recorded reply"):
            make(tape)
    assert tape.read_text() == text


def test_a_newer_releases_recording_is_refused_as_that(tape):
    tape.write_text('{"prompt":"count","format":3,"replies":[]}\n')
    with pytest.raises(bt.DefinitionError, match="line 1: it has format 3, from a newer release"):
        Playback(tape)


def test_a_recording_that_an_editor_on_windows_has_saved_is_played(tape):
    Recorder(counter, tape)(prompt("a"))
    tape.write_text(tape.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Playback(tape)(prompt("a")).value == '{"count":1}'


def test_a_wrong_path_is_an_error_before_any_request(tape):
    with pytest.raises(bt.DefinitionError, match="cannot read the recording"):
        Playback(tape)
    with pytest.raises(bt.DefinitionError, match="there is no folder"):
        Recorder(counter, tape / "inner")


def test_a_chat_plays_back_with_its_files_and_costs(tmp_path, tape):
    def model(prompt):
        [photo] = prompt.history[-1].files
        text = f"{len(photo.data)} bytes" if prompt.rejected else {"not": "text"}
        return bt.Answer(text, input_tokens=9, cached_tokens=4, cost=0.25)

    def story(reasoner, folder, *photos):
        it = desk(reasoner, apology="Sorry.", allowance=bt.Allowance(cost=5))
        files = [bt.File(media_type="image/png", data=data) for data in photos]
        records = execute(it.unit, tmp_path / folder, *(Wrote(text="a", photo=f) for f in files))
        replies = entries(records, "reasoner.replied")
        return it.said, [(each["cached_tokens"], each["cost"]) for each in replies]

    live = story(Recorder(model, tape), "live", b"\xff", b"\xfe\xfe")
    assert live == (["1 bytes", "2 bytes"], [(4, "0.25")] * 4)
    assert story(Playback(tape), "again", b"\xff", b"\xfe\xfe") == live
    assert story(Playback(tape), "other", b"\x00")[0] == ["Sorry."]


def test_a_recording_keeps_the_window_that_decides_where_a_chat_is_compacted(tape):
    model = bt.Scripted({"count": 1})
    model.context_window = 900
    (recorder := Recorder(model, tape))(prompt())
    assert (recorder.context_window, Playback(tape).context_window) == (900, 900)


def test_a_recording_from_before_costs_plays_under_a_limit_in_money(tmp_path, tape):
    tape.write_text(OLD_LINE)
    unit = bt.Unit("test")
    counting = prompt_on(unit, Playback(tape), spends=unit.budget("models", limit=1, per="1d"))
    records = execute(with_tree(unit, bt.Ask(counting, into="verdict")), tmp_path, Asked(query="a"))
    assert results(records, "count") == [{"count": 1}]


def test_a_chat_plays_back_in_the_simulator_past_its_compaction(tmp_path, tape):
    def model(prompt):
        return f"{prompt.name} of {len(prompt.history)} rows"

    signals = [Wrote(text=f"{number} " * 150) for number in range(8)]
    live = desk(Recorder(model, tape), context=600)
    assert entries(execute(live.unit, tmp_path, *signals), "chat.compacted")
    again = desk(prompt={"simulate": Playback(tape)}, context=600)
    simulator = bt.Simulator(again.unit, real=[again.say])
    for signal in signals:
        simulator.send(signal)
    assert again.said == live.said
