"""What a release has stored opens whole in every later one."""

import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from unittest import mock

import pytest

import bt_exec as bt
from tests.promises.format_1 import DUMP, MADE_AT, clock_at, depot, restore

PATIENCE = 60
AS_LEFT = {
    "waiting": "gauge timer signal approval question rearm dwell agent plan loop stock rejected",
    "suspended": "reflex paused",
    "in_doubt": "doubt",
    "parked": "renamed",
    "failed": "failed",
    "succeeded": "paid",
    "running": "flying queued",
}


@pytest.fixture
def path(tmp_path):
    return restore(tmp_path / "depot.db")


@pytest.fixture
def stored():
    return DUMP.read_text(encoding="utf-8").count('\nINSERT INTO "ledger"')


def statuses(records):
    return {run.key: run.status for run in records.runs()}


def test_it_is_read_whole(path, stored):
    store = bt.Store(path)
    assert statuses(store) == {key: was for was, keys in AS_LEFT.items() for key in keys.split()}
    assert store.run("approval").mode == "hybrid"
    assert store.run("failed").reason.endswith("out of stock")
    assert {request.key: request.arguments for request in store.approvals()} == {
        "approval": {"job": "approval", "amount": "10.00"},
        "rejected": {"job": "rejected", "amount": "10.00"},
        "agent": {"job": "agent", "text": "x"},
        "plan": {"job": "plan", "text": ""},
    }
    [question] = store.questions()
    assert (question.question, question.schema) == ("Which bay?", {"type": "integer"})
    assert timedelta(hours=48) < question.expires - MADE_AT < timedelta(hours=49)
    assert {switch.name: switch.back for switch in store.switches()} == {
        "rearm": "rearm",
        "dwell": "dwell",
    }
    assert [(kept.type, "'nut'" in kept.error) for kept in store.kept()] == [("taken", True)]
    assert store.roles() == {"finance": ["fiona", "nina"], "operator": ["olga"]}
    assert [posted.kind for posted in store.pending()] == ["answer.given", "signal.received"]
    assert store.reply(1).accepted

    entries = [*store.ledger()]
    assert [entry.seq for entry in entries] == [*range(1, stored + 1)]
    assert "hunter2" not in repr(entries)
    [reference] = set(re.findall(r"sha256:\w+", repr(entries)))
    assert store.artifact(reference) == depot.MANUAL


def test_each_run_is_told_and_drawn(path):
    store = bt.Store(path)
    for run in store.runs(responses=True):
        assert f"{run.id} of '{run.tree}'" in str(bt.explain(run))
        assert run.tree in str(bt.draw(run))
    assert "second" in str(bt.draw(store.run("plan")))


class Outside:
    """Takes the calls of the depot's tools."""

    def __init__(self):
        self.keys, self._new = {}, []

    def __call__(self, tool, text, call):
        self.keys[f"{tool} {text}"] = call.key
        self._new.append(f"{tool} {text}")

    def saw(self, executive, *expected):
        executive.wait_until_idle(timeout=PATIENCE)
        new, self._new = self._new, []
        assert Counter(new) == Counter(expected)


def test_every_run_is_finished_and_nothing_is_done_twice(path):
    outside, store = Outside(), bt.Store(path)
    [*_, in_flight] = store.ledger(run="flying", kind="call.sent")
    [doubtful] = store.run("doubt").in_doubt
    [kept] = store.kept()

    with clock_at(timedelta(hours=2)), bt.Executive(depot.declare(outside), path) as executive:
        outside.saw(
            executive,
            "note hunter2 ['FAST', 'SLOW'] 2026-03-02T11:00:00+02:00",
            "note timer",
            "release rejected",
            "reserve queued",
            "note queued is done",
        )

    # Time spent down is no dwell, so this release has a short one.
    with mock.patch.object(bt, "Dwell", lambda when, _, real=bt.Dwell: real(when, 0.1)):
        impatient = depot.declare(outside)
    with clock_at(timedelta(hours=4)), bt.Executive(impatient, path) as executive:
        outside.saw(executive)
        assert [switch.name for switch in executive.switches()] == ["rearm"]
        assert executive.world.heat == 0, "the migration was applied already"
        assert executive.redrive(kept.number, by="olga").accepted
        assert dict(executive.world.stock) == {"bolt/8": 3, "nut": 4}
        assert (executive.world.paid, executive.world.is_leaked) == (Decimal("60.00"), True)

        assert executive.send(depot.Job(tree="pay", job="other"), id="paid").reason == "duplicate"
        assert executive.send(depot.Leak(is_leaked=False), time=MADE_AT).reason == "stale"
        executive.send(depot.Job(tree="pay", job="paid"))
        outside.saw(executive)

        executive.send(depot.Leak(is_leaked=False))
        outside.saw(executive, "pay flying 10.00", "note flying is done")
        assert outside.keys["pay flying 10.00"] == in_flight.data["key"]

        executive.send(depot.Signed(job="signal"))
        executive.answer(executive.questions()[0].id, 7, by="olga")
        executive.settle("doubt", doubtful, happened=True, by="olga")
        executive.retry("failed", by="olga")
        outside.saw(
            executive,
            "note parcel 2",
            "note bay 7",
            "note doubt is done",
            "reserve failed",
            "note failed is done",
        )

        for request in executive.approvals():
            assert executive.approve(request.id, by="nina").accepted
        outside.saw(
            executive,
            "pay approval 10.00",
            "file agent 1",
            f"note look_up {len(depot.MANUAL) + 2}, file 4",
            "file plan 0",
            f"note {depot.MANUAL}",
        )

        executive.send(depot.Opened())
        outside.saw(
            executive,
            "pay reflex 10.00",
            "note dwell is done",
            "note item c",
            "note loop is done",
            "note {'ticks': 1, 'worth': Decimal('1.50')}",
        )

        executive.resume("paused", by="olga")
        executive.rearm("rearm", by="olga")
        executive.migrate("renamed", by="olga")
        outside.saw(executive, *(f"note {job} is done" for job in ("paused", "rearm", "renamed")))

        executive.send(depot.Job(tree="pay", job="over", amount="10.01"))
        executive.send(depot.Heat(degrees=3))
        outside.saw(executive, "note heat 3")
        assert "cap" in executive.run("over").reason

        executive.cancel("gauge", by="olga")
        outside.saw(executive)
        ends = {"rejected": "failed", "over": "failed", "gauge": "cancelled"}
        assert (
            statuses(executive)
            == dict.fromkeys(" ".join(AS_LEFT.values()).split(), "succeeded") | ends
        )
        assert (executive.world.paid, executive.world.heat) == (Decimal("90.00"), 3)

    with clock_at(timedelta(hours=25)), bt.Executive(depot.declare(outside), path) as executive:
        executive.send(depot.Job(tree="pay", job="next day", amount="70.00"))
        outside.saw(executive, "pay next day 70.00", "note next day is done")
