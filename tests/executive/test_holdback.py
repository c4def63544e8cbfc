"""Law 16: no ordinary call passes a protective signal that was there when it became ready."""

import os
import time
from contextlib import closing
from unittest.mock import Mock

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli import feed, run, send
from bt_exec.cli.app import app
from bt_exec.drivers.inputs import received
from bt_exec.drivers.protective import protective_signals
from bt_exec.drivers.sqlite import backlog
from bt_exec.drivers.store import inbox, schema
from bt_exec.drivers.store.clock import wall_clock
from bt_exec.kernel.build.program import program_of
from tests.executive.guarded import guarded, jobs, write_signals
from tests.executive.parts import PATIENCE, Alarm, Hold, Job, finish, statuses, until

APP = "tests.executive.guarded"


def play(tmp_path, signals, through):
    """All the signals are waiting before the executive reads the first."""
    hold = Hold(unit := guarded(lambda: None))
    with bt.Executive(unit, tmp_path / "db") as executive:
        hold.take(executive)
        if through == "inbox":
            bt.Store(tmp_path / "db").send_all(signals)
        else:
            for signal in signals:
                executive.submit(signal)
        hold.release()
        finish(executive)
    assert bt.check_replay(unit, executive).difference is None
    return executive


def command(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).exit_code


def seqs(records, kind):
    return [entry.seq for entry in records.ledger(kind=kind)]


THROUGH = pytest.mark.parametrize("through", ["inbox", "memory"])


@THROUGH
def test_law_16_an_alarm_behind_a_backlog_stops_its_calls(tmp_path, through, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_SIFTED_AT_ONCE", 70)
    executive = play(tmp_path, [*jobs(400), Alarm()], through)
    assert seqs(executive, "call.sent") == []
    assert list(statuses(executive)) == [str(n) for n in range(400)]


@THROUGH
def test_a_backlog_with_no_protective_signal_holds_no_call(tmp_path, through):
    executive = play(tmp_path, jobs(400), through)
    assert seqs(executive, "call.sent")[0] < seqs(executive, "run.started")[200]


def test_law_16_a_steady_stream_starves_no_call_and_lets_no_younger_one_pass(tmp_path):
    """Each reading that is read is followed by another, so some always wait."""
    paid = []

    def pay(name: str):
        paid.append(name)

    def send_another(_):
        if not has_sent:
            has_sent.append(executive.submit(Job(name="young")))
        if not paid:
            executive.submit(Alarm(on=False)).add_done_callback(send_another)

    hold, has_sent = Hold(unit := guarded(pay)), []
    with bt.Executive(unit, tmp_path / "db") as executive:
        hold.take(executive)
        executive.submit(Job(name="old"))
        for _ in range(600):
            executive.submit(Alarm(on=False)).add_done_callback(send_another)
        hold.release()
        finish(executive)
    old, young = seqs(executive, "call.sent")
    heard = seqs(executive, "signal.received")
    assert paid == ["old", "young"]
    assert 600 < sum(seq < old for seq in heard) < 1000 < sum(seq < young for seq in heard)


class Yard(BaseModel):
    alarm: bool = False
    jobs: int = 0

    def is_bad(self):
        return self.alarm


def count(yard: Yard, job: Job):
    yard.jobs += len(job.name)


def sound(yard: Yard):
    yard.alarm = True


def sound_unseen(world):
    setattr(world, "alarm", True)  # noqa: B010


@pytest.mark.parametrize(
    ("reducer", "when", "relies_on", "is_protective"),
    [
        (sound, lambda yard: yard.alarm, (), True),
        (sound, lambda yard: yard.alarm, Alarm, True),
        (count, lambda yard: yard.alarm, (), False),
        (count, lambda yard: yard.is_bad(), (), True),
        (count, lambda yard: yard.is_bad(), Alarm, False),
        (sound_unseen, lambda yard: yard.alarm, (), True),
    ],
)
def test_a_signal_that_feeds_a_closing_reflex_is_protective_unmarked(
    reducer, when, relies_on, is_protective
):
    unit = bt.Unit("yard", world=Yard)
    unit.tool(lambda: None, name="lift", scope="cranes", grant=True)
    unit.reducer(on=Job)(reducer)
    unit.reflex("stop", when=when, relies_on=relies_on, closes="cranes")
    sieve = protective_signals(program_of(unit))
    assert sieve.catches(received(Job(name="a"), str).text) is is_protective
    assert not sieve.catches(received(Job(name="a"), str, source="stranger").text)


@pytest.fixture
def redirect():
    """Gives this process a file as its standard input."""
    before = os.dup(0)
    yield lambda file: os.dup2(file.fileno(), 0)
    os.dup2(before, 0)
    os.close(before)


@pytest.mark.parametrize("name", ["day", "-"])
def test_law_16_run_reads_a_files_last_alarm_before_it_calls(tmp_path, monkeypatch, redirect, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(feed, "LONGEST_HOLD_SECONDS", 0)
    monkeypatch.setattr(feed, "PULSE_SECONDS", 0.001)
    monkeypatch.setattr(feed, "MOST_LINES_AHEAD", 8)
    monkeypatch.setattr(run, "take_over_the_process", lambda: Mock(exit_code=0))
    with write_signals(tmp_path / "day", [*jobs(100), Alarm()]).open() as file:
        redirect(file)
    assert command("run", APP, "--db", "db", "--signals", name) == 0
    assert (len(bt.Store("db").runs()), list(tmp_path.glob("paid-*"))) == (100, [])


@pytest.mark.parametrize(("last", "calls"), [(Alarm(), 0), (Alarm(on=False), 30)])
def test_law_16_calls_wait_for_the_rest_of_a_file_that_send_hands_over(
    tmp_path, monkeypatch, last, calls
):
    monkeypatch.setattr(send, "LINES_AT_ONCE", 10)
    monkeypatch.setattr(inbox, "PROMISE", 10 * PATIENCE * 10**6)
    file = write_signals(tmp_path / "day", [*jobs(30), last])
    with bt.Executive(guarded(lambda: None), tmp_path / "db") as executive:
        assert command("send", APP, file, "--db", tmp_path / "db") == 0
        finish(executive)
    assert len(seqs(executive, "call.sent")) == calls


def test_a_sender_that_dies_before_its_alarm_holds_calls_only_for_a_while(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "PROMISE", 300_000)
    with bt.Executive(guarded(lambda: None), tmp_path / "db") as executive:
        promised = time.time()
        with closing(schema.connect(tmp_path / "db")) as db:
            inbox.promise(db, "sender", wall_clock())
        bt.Store(tmp_path / "db").send(Job(name="a"))
        until(lambda: statuses(executive) == {"a": "succeeded"})
    assert next(executive.ledger(kind="call.sent")).time.timestamp() > promised + 0.29
