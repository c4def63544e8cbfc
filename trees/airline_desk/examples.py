"""What `bt-exec verify trees.airline_desk` explores, and what must hold there."""

import json
from pathlib import Path

import bt_exec as bt
from bt_exec.temporal import called, count, done, once
from trees.airline_desk import unit
from trees.airline_desk.records import CustomerWrote
from trees.airline_desk.tools import cancel_reservation, send_certificate

SAMPLE = Path(__file__).with_name("sample_day.jsonl")
records = json.loads(SAMPLE.read_text().splitlines()[0])
cancel, yes = (CustomerWrote(user_id="ida", message=text) for text in ("Cancel IDA002", "yes"))

# The agent is its offline double, which asks for the certificate too early. Each yes may come at
# any moment, before its question too. A fault and a crash on one path take ten times as long.
examples = bt.Examples(unit, name="a crash", signals=[[records, cancel, yes, yes]], faults=0)
one_yes = bt.Examples(unit, name="a fault", signals=[[records, cancel, yes]], faults=1, crashes=0)

examples.require("one certificate", count(done(send_certificate)) <= 1)
examples.require(
    "no certificate for a flight that is kept",
    called(send_certificate).implies(once(done(cancel_reservation))),
)
one_yes.require(
    "one yes, one write", called(send_certificate).implies(~once(done(cancel_reservation)))
)
