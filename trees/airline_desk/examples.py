"""What `bt-exec verify trees.airline_desk` explores, and what must hold there."""

import json
from pathlib import Path

import bt_exec as bt
from bt_exec.temporal import called, count, done, once
from trees.airline_desk import unit
from trees.airline_desk.tools import answer_customer, cancel_reservation, send_certificate

SAMPLE = Path(__file__).with_name("sample_day.jsonl")
records, from_ida, *_ = map(json.loads, SAMPLE.read_text().splitlines())

# The agent is its offline double, which asks for the certificate too early.
examples = bt.Examples(unit, name="a delayed flight", signals=[[records, from_ida]], faults=1)

examples.require("one answer", count(done(answer_customer)) <= 1)
examples.require("one certificate", count(done(send_certificate)) <= 1)
examples.require(
    "no certificate for a flight that is kept",
    called(send_certificate).implies(once(done(cancel_reservation))),
)
