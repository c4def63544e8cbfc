"""Answers left through `bt.Store`, with the executive up or down (law 15)."""

import threading
from datetime import UTC, datetime

import pytest

import bt_exec as bt
from tests.executive.parts import Hold, Job, entries, finish, one_call, statuses, until

SHORT = 1.0


class Asked:
    """A store with one open approval, and no executive up."""

    def __init__(self, folder, within=3600):
        self.calls, self.path = [], folder / "db"
        approval = bt.Approval("boss", within=within, valid_for=3600)
        self.unit = one_call(lambda: self.calls.append(1), approval=approval)
        self.hold = Hold(self.unit)
        with self.executive() as executive:
            executive.send(Job(name="a"))
        self.store = bt.Store(self.path)
        [self.request] = self.store.approvals()

    def executive(self):
        return bt.Executive(self.unit, self.path)

    def outlive_the_request(self):
        until(lambda: datetime.now(UTC) > self.request.expires)

    def outcome(self):
        with self.executive() as executive:
            finish(executive)
        return executive.run("a").status, len(self.calls)

    def refusals(self):
        return [refusal["reason"] for refusal in entries(self.store, "answer.refused")]


def test_a_running_executive_takes_an_answer_unprompted(tmp_path):
    asked = Asked(tmp_path)
    with asked.executive():
        asked.store.approve(asked.request.id, by="bea")
        until(lambda: statuses(asked.store) == {"a": "succeeded"})
    assert asked.outcome() == ("succeeded", 1)
    assert len(entries(asked.store, "answer.given")) == 1


def test_an_executive_is_not_idle_while_an_answer_waits(tmp_path):
    asked = Asked(tmp_path)
    with asked.executive() as executive:
        finish(executive)
        asked.store.approve(asked.request.id, by="bea")
        finish(executive)
        assert asked.calls == [1]


def test_an_answer_given_in_time_counts_however_late_the_executive_returns(tmp_path):
    asked = Asked(tmp_path, SHORT)
    asked.store.approve(asked.request.id, by="bea")
    asked.outlive_the_request()
    assert asked.outcome() == ("succeeded", 1)


def test_an_answer_given_after_the_deadline_while_down_is_refused(tmp_path):
    asked = Asked(tmp_path, 0.3)
    asked.outlive_the_request()
    asked.store.approve(asked.request.id, by="bea")
    assert asked.outcome() == ("failed", 0)
    assert asked.refusals() == ["stale"]


def test_an_approval_left_twice_makes_one_call(tmp_path):
    asked = Asked(tmp_path)
    for _ in range(2):
        asked.store.approve(asked.request.id, by="bea")
    assert asked.outcome() == ("succeeded", 1)
    assert asked.refusals() == ["resolved"]
    with pytest.raises(bt.Error, match="is not open: it is approved"):
        asked.store.approve(asked.request.id, by="bea")


def test_the_first_answer_from_someone_with_the_role_decides(tmp_path):
    asked = Asked(tmp_path)
    asked.store.approve(asked.request.id, by="sam")
    asked.store.reject(asked.request.id, by="bea")
    asked.store.approve(asked.request.id, by="bea")
    assert asked.outcome() == ("failed", 0)
    assert asked.refusals() == ["unauthorised", "resolved"]


def test_an_answer_to_no_request_is_an_error(tmp_path):
    with pytest.raises(bt.Error, match="there is no request 'nope'"):
        Asked(tmp_path).store.approve("nope", by="bea")


def test_an_answer_left_in_time_counts_though_the_executive_was_busy_at_the_deadline(tmp_path):
    asked = Asked(tmp_path, SHORT)
    with asked.executive() as executive:
        asked.hold.take(executive)
        asked.store.approve(asked.request.id, by="bea")
        asked.outlive_the_request()
        asked.hold.release()
        finish(executive)
    assert asked.outcome() == ("succeeded", 1)


def test_an_answer_handed_over_in_time_counts_though_it_queued_behind_signals(tmp_path):
    asked = Asked(tmp_path, SHORT)
    with asked.executive() as executive:
        asked.hold.take(executive)
        for _ in range(200):
            executive.submit("{}")
        answering = threading.Thread(target=lambda: executive.approve(asked.request.id, by="bea"))
        answering.start()
        asked.outlive_the_request()
        asked.hold.release()
        answering.join()
        finish(executive)
    assert asked.outcome() == ("succeeded", 1)
