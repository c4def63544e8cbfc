"""What `bt-exec verify trees.incident_response` explores, and what must hold there."""

import bt_exec as bt
from bt_exec.temporal import called, count, done, once
from trees.incident_response import unit
from trees.incident_response.policy import Decision
from trees.incident_response.service import CheckFailed
from trees.incident_response.tools import ping, restart, roll_back, route

examples = bt.Examples(
    unit,
    name="an outage, until the first probe",
    signals=[[CheckFailed(symptom="HTTP 500")] * 3],
    answers={"on-call": [Decision(remedy="restart"), Decision(remedy="roll back")]},
    results={ping: [None, bt.Refused("the primary does not answer")]},
    faults=1,
    crashes=0,
    horizon=120,
)

examples.require("one remedy", count(done(restart, roll_back)) <= 1)
examples.require(
    "traffic goes back only after a good probe",
    called(route, where=lambda route: route.to == "primary").implies(once(done(ping))),
)
