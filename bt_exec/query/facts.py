"""What entries mean, where several readers must agree. It alone knows what format 1 left out."""

from collections.abc import Mapping
from typing import Any, get_args

from bt_exec.ledger.codes import RefusalCode, RequestStatus

SETTLES_A_CALL = frozenset({"call.done", "call.refused", "call.withdrawn"})
CLOSES_A_REQUEST = frozenset(f"request.{how}" for how in get_args(RequestStatus) if how != "open")
PUT_TO_A_ROLE = ("request.opened", "request.passed")

AFTER_THE_GATE: frozenset[RefusalCode] = frozenset({"receiver", "stopped", "tries", "person"})
"""The call had gone out when it was refused."""

_CODES: dict[str, RefusalCode] = {code: code for code in get_args(RefusalCode)}


def refusal_code(data: Mapping[str, Any]) -> RefusalCode:
    """Of a refused call or resend. In format 1, any check that a user named passes for a rule."""
    if code := data.get("code"):
        return _CODES[code]
    # That format is closed, so its words will not change.
    if data["reason"] == "it did not happen" and data["by"] != "receiver":
        return "person"
    return _CODES.get(data["by"], "rule")


def is_by_a_monitor(switched: Mapping[str, Any]) -> bool:
    """Whether a monitor made a Simplex switch. If not, its advanced side failed."""
    if "by_monitor" in switched:
        return bool(switched["by_monitor"])
    return bool(switched["reason"].startswith(f"{switched['property']}: "))
