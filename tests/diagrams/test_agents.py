"""Gateways and chats."""

from contextlib import suppress

import pytest

import bt_exec as bt
from bt_exec.views.diagram import Family
from tests.chats import desk
from tests.gateway import bank


def test_a_gateway_chooses_its_own_calls_and_says_on_what_terms():
    terms = {"permission": "ask", "asks": bt.Approval("finance"), "bind": {"account": "A"}}
    [figure] = bt.draw(bank.bank(**terms).unit, "gateway").figures
    assert (figure.root.family, figure.caption) == (Family.AGENT, "one run for each session")
    assert figure.root.notes[-2:] == ("finance approves each write", "binds: account")


def test_a_live_session_shows_the_calls_in_hand():
    it = bank.simulated(manual=["balance"])
    session = it.sim.session(by="bot")
    for tool, arguments in (("pay", {"amount": 5}), ("pay", {"amount": 500}), ("balance", {})):
        with suppress(bt.Pending):
            session.call(tool, **arguments)
    _, *boxes = bt.draw(it.sim, "r1").figures[0].root.walk()
    assert [(box.name, box.notes) for box in boxes] == [
        ("pay #2", ("irreversible",)),
        ("finance approves", ("within 24 h, unless granted",)),
        ("balance #3", ()),
    ]


def test_a_chat_shows_who_confirms_and_none_of_its_inner_classes():
    it = desk.simulated(permission="ask", asks=bt.Confirmation())
    it.write("cancel 7")
    text = str(bt.draw(it.sim, "r1"))
    assert ("the user confirms each write" in text, "Speech" in text) == (True, False)
    assert "the user confirms  (person; within 1 h" in text


@pytest.mark.parametrize(
    ("unit", "lines"),
    [
        (bank.bank().unit, {"opens a session of gateway", "may call pay", "asks finance"}),
        (desk.desk(permission="ask", asks=bt.Confirmation()).unit, {"asks the user", "asks boss"}),
    ],
)
def test_the_overview_shows_who_comes_in_and_who_is_asked(unit, lines):
    assert lines <= {line.strip() for line in str(bt.draw(unit).overview).splitlines()}
