import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import bt_exec as bt
from tests.cli.commands import DB, ROOT, bt_exec, rows
from trees.airline_desk import airline, tools, unit

SAMPLE = ROOT / "trees/airline_desk/sample_day.jsonl"
RECORDS = SAMPLE.read_text().splitlines()[0]


def test_the_sample_sends_the_records_that_the_airline_starts_with():
    assert json.loads(RECORDS)["data"] == json.loads(airline.SAMPLE.read_text())


def test_on_the_sample_day_the_agent_is_refused_told_why_and_recovers():
    sim = bt.Simulator(unit, start=datetime(2024, 5, 15, 15, tzinfo=UTC))
    for line in SAMPLE.read_text().splitlines():
        sim.send(line)
        sim.advance(60)
    assert [(said.user_id, said.text[:45]) for said in sim.landed(tools.answer_customer)] == [
        ("ida", "Cancel all of IDA002, from OSL to AMS on BT20"),
        ("ida", "Add a travel certificate for 50 to your profi"),
        ("ida", "IDA002 is cancelled, and a certificate for 50"),
        ("tomas", "I am sorry, but it is over 24 h old, not insu"),
        ("tomas", "I am sorry, but this account has no reservati"),
    ]
    refusals = [entry.data["by"] for entry in sim.ledger(kind="call.refused")]
    assert refusals == ["grounds for a certificate", "grounds to cancel", "own reservation"]
    assert bt.check_replay(unit, sim).difference is None


def test_a_chat_goes_on_across_processes_and_only_a_fresh_yes_changes_the_airline(tmp_path):
    def run(file, stdin=b""):
        words = ["run", "trees.airline_desk", "--signals", file, *DB]
        assert bt_exec(tmp_path, *words, stdin=stdin, AIRLINE_MODEL="").returncode == 0
        with closing(sqlite3.connect(tmp_path / "airline.db")) as kept:
            records = json.loads(kept.execute("SELECT json FROM records").fetchone()[0])
        methods = records["users"]["ida"]["payment_methods"].values()
        cancelled = [number for number, row in records["reservations"].items() if "status" in row]
        return cancelled, [method["amount"] for method in methods if "amount" in method]

    def yes(name):
        data = {"user_id": "ida", "message": "yes"}
        event = {"id": name, "source": "chat", "type": "customer.wrote", "data": data}
        return json.dumps(event).encode()

    assert run(SAMPLE) == ([], [])  # Its yeses were written long before the question.
    assert run("-", yes("y1")) == (["IDA002"], [])
    assert run("-", yes("y2")) == (["IDA002"], ["50"])


def test_the_sample_is_simulated_with_no_file(tmp_path):
    words = ["trees.airline_desk", "--signals", SAMPLE, "--then", "1d", "--json"]
    assert [row["status"] for row in rows(bt_exec(tmp_path, "simulate", *words))] == [
        "succeeded"
    ] * 2
    assert [*tmp_path.iterdir()] == []


def test_the_stand_in_takes_a_resent_booking_once(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRLINE_FILE", str(tmp_path / "a.db"))
    trip = airline.sample("reservations", "TOM002")
    for _ in range(2):
        tools.book_reservation(tools.Booking(**trip, payment_methods=[]), bt.Call("abcdef12"))
    assert tools.get_user_details("tomas")["reservations"] == ["TOM001", "TOM002", "ABCDEF"]
    assert tools.get_reservation_details("ABCDEF")["cabin"] == "economy"
