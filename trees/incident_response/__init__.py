"""Incident response: a reflex fails over, an agent investigates, and a person decides.

Read `policy.py` first: it is the tree. To take the sample outage to its end:

    bt-exec run trees.incident_response --db incident.db \\
        --signals trees/incident_response/sample_outage.jsonl
    bt-exec questions --db incident.db
    bt-exec answer ID '{"remedy": "roll back"}' --as olga --db incident.db
    bt-exec run trees.incident_response --db incident.db

The primary is probed every two minutes (`COOL_DOWN_SECONDS`), so run the last command again
after that long to see the traffic go back.
"""

from trees.incident_response import policy
from trees.incident_response.service import unit

__all__ = ["policy", "unit"]
