"""The refund desk, served, with a bank that refuses or dawdles as a test tells it to."""

import threading

import pytest

from tests.executive.parts import PATIENCE, finish, until
from tests.refund_desk.embedded import SETTINGS
from tests.refund_desk.servers import Answer, Bank
from trees.refund_desk import unit


@pytest.fixture
def bank(monkeypatch):
    """It `refuses` what is named there, and pays only while `is_open`."""

    def meddle(post, land):
        if post.name == "pay":
            bank.is_open.wait(PATIENCE)
        return Answer(422, {"error": "not today"}) if post.name in bank.refuses else land()

    with Bank(meddle) as bank:
        bank.refuses, bank.is_open = set(), threading.Event()
        bank.is_open.set()
        for name in SETTINGS:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("BANK_URL", bank.url)
        yield bank
        bank.is_open.set()


@pytest.fixture
def desk(bank, serve):
    """Fiona is in finance, olga operates, root is an admin, and sam only reads."""
    return serve(unit, BT_EXEC_READERS="sam", BT_EXEC_OPERATORS="olga", BT_EXEC_ADMINS="root")


def answer(desk, order, verb, body=None):
    [request] = [each for each in desk.executive.approvals() if each.key == order]
    assert desk.post(f"/approvals/{request.id}/{verb}", "fiona", body).status == 200
    finish(desk.executive)


def start_paying(desk, bank, signal):
    """Returns with its payment in flight."""
    bank.is_open.clear()
    assert desk.send(signal).status == 202
    until(lambda: "pay" in bank.asked(signal["data"]["order"]))


def calls(place):
    """Each listed call's badge and tool."""
    lines = place.locator(".calls li")
    lines.first.wait_for()
    return [
        (line.locator(".badge").inner_text(), line.locator("code").inner_text().partition("(")[0])
        for line in lines.all()
    ]


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)
