"""The verifier on conversations."""

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier import laws
from bt_exec.nodes.agents.confirming import Confirming
from bt_exec.nodes.agents.hearing import Hearing
from bt_exec.temporal import done, once
from tests.chats.desk import Talk, desk
from tests.verifier import talks, units


def test_a_chat_that_confirms_its_calls_passes():
    verdict = bt.verify(talks.confirmation(faults=1, crashes=1))
    assert verdict
    assert laws.CONFIRMED in verdict.properties
    assert "cancel is done" not in verdict.never_happened


def test_only_a_message_can_confirm():
    it = desk(permission="ask", asks=bt.Confirmation(), max_turns=1, apology=None)
    signals, results = talks.wrote("cancel 7"), {it.serve: [talks.CANCEL]}
    examples = bt.Examples(it.unit, signals=signals, results=results, faults=0, crashes=0)
    assert "cancel is done" in bt.verify(examples).never_happened


@pytest.mark.parametrize(
    ("make", "field"), [(talks.confirmation, "position"), (talks.confirmation_by_mail, "instant")]
)
def test_a_chat_that_took_an_early_yes_would_be_caught(make, field, monkeypatch):
    hear = Hearing.next

    def as_if_later(self, context):
        said = hear(self, context)
        return said and said._replace(**{field: 2**62})

    monkeypatch.setattr(Hearing, "next", as_if_later)
    examples = make(faults=0, crashes=0)
    found = bt.verify(examples).counterexample
    assert found.property == laws.CONFIRMED
    assert [*found.scenario.run(examples.unit).ledger(kind="request.approved")]


def test_a_chat_that_took_any_reply_for_a_yes_would_be_caught(monkeypatch):
    monkeypatch.setattr(Confirming, "is_a_yes", lambda *_: True)
    found = bt.verify(talks.confirmation_under_a_reflex(faults=0, crashes=0)).counterexample
    assert found.property == laws.CONFIRMED


def test_a_chat_that_asked_for_no_approval_would_be_caught(monkeypatch):
    monkeypatch.setattr("bt_exec.kernel.flow.gate._authorised", lambda *given: given[-1])
    found = bt.verify(talks.confirmation(faults=0, crashes=0)).counterexample
    assert found.property == laws.AUTHORITY


def test_a_grant_that_reads_the_run_is_authority():
    it = desk()

    def is_ann(talk: Talk):
        return talk.chat == "ann"

    @it.unit.tool(grant=is_ann)
    def greet() -> None: ...

    it.unit.tree(on=talks.Wrote, state=Talk, name="greeting")(lambda: bt.Act(greet))
    results = {it.serve: ["hello"]}
    examples = bt.Examples(it.unit, signals=talks.wrote("a"), results=results, faults=0, crashes=0)
    verdict = bt.verify(examples)
    assert verdict
    assert "greet is done" not in verdict.never_happened


def test_a_summary_is_explored_and_may_be_given_results():
    plain = talks.long_chat(faults=0, crashes=0)
    serve = plain.unit.tools["serve"]
    signals = [talks.wrote(*(letter * 500 for letter in "abc"))]
    results = {serve: ["hello"], serve.summariser: ["in short"]}
    examples = bt.Examples(plain.unit, signals=signals, results=results, faults=0, crashes=0)
    examples.require("never summarised", ~once(done(serve.summariser)))
    assert bt.verify(plain)
    assert "in short" in bt.verify(examples).counterexample.steps[-1][0]


def test_the_cost_of_a_reply_is_explored():
    examples = talks.dear_chats(faults=0, crashes=0)
    examples.invariant(lambda status: status("ann") != "failed", name="ann is served")
    simulator = bt.verify(examples).counterexample.scenario.run(examples.unit)
    assert [entry.data["code"] for entry in simulator.ledger(kind="call.refused")] == ["budget"]


def test_what_a_chat_says_does_not_excuse_a_saga():
    unit = units.shop()

    @unit.tool(grant=True)
    def say(text: str) -> None: ...

    note = units.tool(unit, "note", effect="reversible")
    serve = unit.prompt("serve", instructions="Help.", reasoner=bt.Scripted("hello"))
    chat = bt.Chat(serve, hears=talks.Wrote, says=say, until=lambda: True)
    steps = bt.Steps(bt.Act(note, {"name": "a"}), chat, bt.Condition(lambda: False))
    unit.tree(on=talks.Wrote, key=lambda: "ann", again=True, name="job")(lambda: bt.Saga(steps))
    verdict = bt.verify(bt.Examples(unit, signals=talks.wrote("a"), faults=0, crashes=0))
    assert verdict.counterexample.detail.endswith("note still stands and has no undo")
