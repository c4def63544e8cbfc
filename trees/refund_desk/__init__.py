"""The refund desk. Read `policy.py` first: it is the tree."""

from trees.refund_desk import policy
from trees.refund_desk.desk import unit

__all__ = ["policy", "unit"]
