"""Groups of ledger entries that several views must agree on."""

from typing import get_args

from bt_exec.ledger.codes import RequestStatus

SETTLES_A_CALL = frozenset({"call.done", "call.refused", "call.withdrawn"})
CLOSES_A_REQUEST = frozenset(f"request.{how}" for how in get_args(RequestStatus) if how != "open")

NOT_THE_GATE = ("receiver", "tries", "stopped")
"""The `by` of a call that was refused after it went out, unless a person settled it."""
