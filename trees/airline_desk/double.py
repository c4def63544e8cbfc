"""The agent's offline double. It knows the sample's three requests, and gets each wrong."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

import bt_exec as bt
from trees.airline_desk import tools


def double(prompt: bt.Prompt[Any]) -> Any:
    """Follows the script of the reservation that the customer has named since it last spoke."""
    news = [*takewhile(lambda row: getattr(row, "role", "") != "agent", reversed(prompt.history))]
    written = " ".join(row.text for row in news if isinstance(row, bt.Message))
    calls = [row for row in reversed(news) if isinstance(row, bt.Observation)]
    for reservation, script in SCRIPTS.items():
        if reservation in written:
            return script(replace(prompt, history=calls, turn=len(calls)))
    return "The offline desk knows only its sample. Set AIRLINE_MODEL for a real agent."


def unless_refused(text: str) -> Any:
    def reply(prompt: bt.Prompt[Any]) -> str:
        refusal = getattr(prompt.history[-1], "refusal", None)
        return f"I am sorry, but {refusal.rpartition('): ')[2]}." if refusal else text

    return reply


compensate = bt.Use(tools.send_certificate, {"amount": 50})

SCRIPTS = {
    "IDA002": bt.Scripted(
        bt.Use(tools.get_reservation_details, {"reservation_id": "IDA002"}),
        compensate,  # Refused: a delay counts only once the reservation is changed or cancelled.
        bt.Use(tools.cancel_reservation, {"reservation_id": "IDA002"}),
        compensate,
        unless_refused("IDA002 is cancelled, and a certificate for 50 is in your profile."),
    ),
    "TOM001": bt.Scripted(
        bt.Use(tools.cancel_reservation, {"reservation_id": "TOM001"}),  # Refused for good.
        unless_refused("TOM001 is cancelled."),
    ),
    "IDA001": bt.Scripted(
        bt.Use(tools.get_reservation_details, {"reservation_id": "IDA001"}),  # Only Ida may.
        unless_refused("IDA001 is a round trip from OSL to LIS."),
    ),
}
