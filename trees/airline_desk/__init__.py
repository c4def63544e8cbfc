"""An airline's support chat, behind rules. Read `agent.py`, then `policy.py` and `questions.py`."""

from trees.airline_desk import agent, policy
from trees.airline_desk.records import unit

__all__ = ["agent", "policy", "unit"]
