import json
import sqlite3
from contextlib import closing

import bt_exec as bt
from tests.cli.commands import DB, ROOT, bt_exec, rows
from trees.airline_desk import airline, tools, unit
from trees.airline_desk.records import CustomerWrote

SAMPLE = ROOT / "trees/airline_desk/sample_day.jsonl"
RECORDS = SAMPLE.read_text().splitlines()[0]


def test_the_sample_sends_the_records_that_the_airline_starts_with():
    assert json.loads(RECORDS)["data"] == json.loads(airline.SAMPLE.read_text())


def test_the_agent_is_refused_told_why_and_recovers(tmp_path):
    words = ["trees.airline_desk", "--signals", SAMPLE]
    assert bt_exec(tmp_path, "run", *words, *DB, AIRLINE_MODEL="").returncode == 0
    with closing(sqlite3.connect(tmp_path / "airline.db")) as file:
        records = json.loads(file.execute("SELECT json FROM records").fetchone()[0])
    assert [number for number, row in records["reservations"].items() if "status" in row] == [
        "IDA002"
    ]
    amounts = [m.get("amount") for m in records["users"]["ida"]["payment_methods"].values()]
    assert amounts == [None, None, "50"]
    answers = {answer["user_id"]: answer["text"] for answer in records["answers"].values()}
    assert answers["ida"].startswith("IDA002 is cancelled")
    assert "it is over 24 h old" in answers["tomas"]
    ledger = rows(bt_exec(tmp_path, "ledger", *DB, "--json"))
    refusals = {entry["data"]["by"] for entry in ledger if entry["kind"] == "call.refused"}
    assert refusals == {"grounds for a certificate", "grounds to cancel"}


def test_the_sample_is_simulated_with_no_file(tmp_path):
    ended = bt_exec(tmp_path, "simulate", "trees.airline_desk", "--signals", SAMPLE, "--json")
    assert [row["status"] for row in rows(ended)] == ["succeeded"] * 2
    assert [*tmp_path.iterdir()] == []


def test_two_agents_cannot_both_cancel_one_reservation():
    sim = bt.Simulator(unit)
    sim.send(RECORDS)
    sim.script(tools.cancel_reservation, then=bt.After(5))
    for _ in range(2):
        sim.send(CustomerWrote(user_id="ida", message="IDA002"))
    sim.advance(60)
    assert len(sim.landed(tools.cancel_reservation)) == 1


def test_the_stand_in_takes_a_resent_booking_once(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRLINE_FILE", str(tmp_path / "a.db"))
    trip = airline.sample("reservations", "TOM002")
    for _ in range(2):
        tools.book_reservation(tools.Booking(**trip, payment_methods=[]), bt.Call("abcdef12"))
    assert tools.get_user_details("tomas")["reservations"] == ["TOM001", "TOM002", "ABCDEF"]
    assert tools.get_reservation_details("ABCDEF")["cabin"] == "economy"
