"""A chat's history reaches a model as turns that any provider takes, and its answer is text."""

from functools import partial
from itertools import product

import pytest

import bt_exec as bt
from bt_exec.adapters.models.admission import Admission
from bt_exec.adapters.models.dialogue import Dialogue
from tests.adapters.apis import TALK, ask, gpt_on
from tests.adapters.rig import Question, chat_server, ending, error, execute, model_on, says
from tests.adapters.test_turns import THOUGHT, claude_on, claude_says, text
from tests.chats.desk import Wrote, desk

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
FINE = says("Fine.")
user, agent = partial(bt.Message, "user"), partial(bt.Message, "agent")


def turns(body):
    return [(message["role"], message["content"]) for message in body["messages"][1:]]


def test_each_request_of_a_chat_extends_the_last(tmp_path):
    cancel = says(None, ("cancel", {"order": "a"}), reasoning_content="So.")
    script = [says("Hi.", reasoning_content="Hm."), cancel, says("Done."), *[error(401)] * 4, FINE]
    with chat_server(*script) as server:
        it = desk(model_on(server), apology="Sorry.")
        execute(it.unit, tmp_path, *(Wrote(text=words) for words in "abcd"))
    *earlier, last = [post.body["messages"] for post in server.posts]
    assert earlier[:4] == [last[:2], last[:4], last[:6], last[:8]]
    assert [message["content"] for message in last] == [
        "Help.", "a", "Hi.", "b", None, '{"result":null}', "Done.", "c", "Sorry.", "d",
    ]  # fmt: skip
    assert last[2]["reasoning_content"] == "Hm."


def test_claude_gets_each_answer_once_with_its_thinking(tmp_path):
    with chat_server(claude_says(THOUGHT, text("Hi."))) as server:
        execute(desk(claude_on(server)).unit, tmp_path, Wrote(text="a"), Wrote(text="b"))
    sent = [message["content"] for message in server.posts[1].body["messages"]]
    assert sent == [[text("a")], [THOUGHT, text("Hi.")], [text("b")]]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([], ["Begin."]),
        ([agent("Hi."), user("a")], ["Begin.", "Hi.", "a"]),
        (
            [user("a"), user("b"), agent("c"), agent("d"), user(" ")],
            ["a\n\nb", "c\n\nd", "(nothing)"],
        ),
        ([bt.Note("Before:", "x"), agent(""), user("a")], ['Before:\n"x"', "(nothing)", "a"]),
        ([bt.Note("Before."), user("a"), agent("b")], ["Before.\n\na", "b", "Go on."]),
    ],
)
def test_the_user_begins_and_ends_and_the_two_take_turns(history, expected):
    roles = ["user", "assistant", "user"]
    assert turns(ask(FINE, history=history)[1]) == [*zip(roles, expected, strict=False)]


def test_any_history_takes_turns():
    rows = [user(""), agent(""), bt.Note("n"), bt.Observation(0, "look", "{}")]
    for history in product(rows, repeat=4):
        prompt = bt.Prompt("talk", "", TALK.case, str, history=history)
        kinds = [each.kind for each in Dialogue(prompt, "", "", Admission(None, {})).messages]
        assert (kinds[0], kinds[-1]) == ("request", "request")
        assert "response response" not in " ".join(kinds)


def test_a_case_comes_before_the_first_message():
    assert turns(ask(FINE, case=Question(query="q"))[1]) == [("user", '{"query":"q"}\n\nHello')]


def test_a_chat_template_gets_no_users_message_just_after_a_result():
    _, body = ask(FINE, history=[user("a"), bt.Observation(0, "look", "{}", 1), user("b")])
    assert [role for role, _ in turns(body)] == ["user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize("output", ["native", "tool", "prompted"])
def test_text_is_asked_for_with_no_schema(output):
    answer, body = ask(FINE, partial(model_on, output=output))
    assert (answer.value, body["messages"][0]["content"]) == ("Fine.", "Help.")
    assert not {"response_format", "tools", "tool_choice"} & body.keys()


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ('```json\n{"a": 1}\n```', None),
        ('"Quoted"', None),
        ("Write `<think>` and then `</think>`.", None),
        ("<think>Hm.</think>\n\n```\ncode\n```", "```\ncode\n```"),
        ("Hm, the template began this.\n</think>\n\nSo.", "So."),
        ("So <think>Hm.</think>it is.", "So it is."),
    ],
)
def test_text_keeps_its_fences_and_loses_its_thinking(given, kept):
    assert ask(says(given))[0].value == (kept or given)


@pytest.mark.parametrize("model", [model_on, gpt_on])
@pytest.mark.parametrize(
    ("reason", "words", "cause"),
    [
        ("length", "It is", "token limit"),
        (None, "It is", "did not say how it ended"),
        ("stop", "<think>It is", "thinking was not finished"),
    ],
)
def test_text_that_did_not_end_well_is_rejected(model, reason, words, cause):
    assert cause in ask(ending(reason, says(words)), model)[0].value.cause
