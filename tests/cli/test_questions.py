from datetime import date
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel, TypeAdapter

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.values import value_of
from bt_exec.views.shapes import shape
from tests.cli.commands import DB, DESK, PLANT, bt_exec, event, request, rows
from tests.cli.plant import Verdict, unit

RUN = ("run", PLANT, "--signals", "-", *DB)


def ask(folder, *subjects):
    doubts = b"".join(event(about, "doubt", "test", about=about) for about in subjects)
    summary = bt_exec(folder, *RUN, stdin=doubts).stdout
    asked = rows(bt_exec(folder, "questions", *DB, "--json"))
    return summary, {row["key"]: row["id"] for row in asked}


def as_olga(folder, *words):
    return bt_exec(folder, *words, "--as", "olga", *DB)


def schema_of(annotation):
    return TypeAdapter(annotation).json_schema()


def test_each_answer_reaches_its_run_as_a_value_of_the_type_asked_for(tmp_path):
    summary, ids = ask(tmp_path, "note", "price", "verdict")
    assert "3 questions" in summary
    assert f"Next: bt-exec answer {ids['note']} VALUE --as NAME --db s.db" in summary
    table = bt_exec(tmp_path, "questions", *DB).stdout
    assert "What is the verdict?" in table
    assert 'Answer with: {"action": "keep" | "undo", "hours"?: integer >= 1}' in table
    typed = {"note": "42", "price": "12345678901234567.89", "verdict": '{"action": "undo"}'}
    for about, text in typed.items():
        assert as_olga(tmp_path, "answer", ids[about], text).returncode == 0
    assert "question" not in bt_exec(tmp_path, *RUN).stdout
    plant = bt.Executive(unit, tmp_path / "s.db")
    assert {about: getattr(plant.state(about), about) for about in typed} == {
        "note": "42",
        "price": Decimal("12345678901234567.89"),
        "verdict": Verdict(action="undo"),
    }


def test_a_question_stays_open_after_an_unfit_answer_and_can_be_rejected(tmp_path):
    _, ids = ask(tmp_path, "verdict")
    approved = as_olga(tmp_path, "approve", ids["verdict"])
    assert (approved.returncode, "is a question" in approved.stderr) == (1, True)
    as_olga(tmp_path, "answer", ids["verdict"], '{"action": "shrug"}')
    judged = bt_exec(tmp_path, *RUN)
    assert "the answer does not fit" in judged.stderr
    assert "1 question." in judged.stdout
    assert as_olga(tmp_path, "reject", ids["verdict"]).returncode == 0
    bt_exec(tmp_path, *RUN)
    assert bt.Store(tmp_path / "s.db").run("verdict").status == "failed"
    late = as_olga(tmp_path, "answer", ids["verdict"], "{}")
    assert (late.returncode, "it is rejected" in late.stderr) == (1, True)


def test_an_approval_cannot_be_given_as_an_answer(tmp_path):
    bt_exec(tmp_path, "run", DESK, "--signals", "-", *DB, stdin=request("A", 600))
    [approval] = bt.Store(tmp_path / "s.db").approvals()
    answered = as_olga(tmp_path, "answer", approval.id, "true")
    assert (answered.returncode, "is an approval" in answered.stderr) == (1, True)


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (str, "roll it back", "roll it back"),
        (str, '"quoted"', "quoted"),
        (str, "true", "true"),
        (str, "", ""),
        (Literal["1", "2"], "1", "1"),
        (bool, "true", True),
        (int, "-5", -5),
        (float, "0.1", 0.1),
        (Any, "NaN", "NaN"),
        (Any, "1e999", "1e999"),
        (Any, "[" * 5000, "[" * 5000),
        (str | None, "null", None),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_value_is_json_or_else_plain_text(annotation, text, value):
    read = value_of(text, schema_of(annotation))
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(("text", "cause"), [("{action: undo}", "not JSON"), ("\udcff", "UTF-8")])
def test_a_value_that_cannot_be_meant_is_a_wrong_call(text, cause):
    with pytest.raises(WrongCall, match=cause):
        value_of(text, schema_of(Verdict))


class Chain(BaseModel):
    next: "Chain | None"


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        (bool, "true | false"),
        (list[date], "[date, ...]"),
        (tuple[int, str], "[integer, text]"),
        (dict[str, float], "{text: number, ...}"),
        (Any, "any JSON"),
        (Chain, '{"next": {"next": ... | null} | null}'),
    ],
)
def test_the_form_of_an_answer_is_told_in_a_few_words(annotation, words):
    assert shape(schema_of(annotation)) == words
