"""The agent's offline double. It knows the sample's two messages, and gets each wrong at first."""

from typing import Any

import bt_exec as bt
from trees.airline_desk import tools
from trees.airline_desk.records import CustomerWrote


def double(prompt: bt.Prompt[CustomerWrote]) -> Any:
    wrote = prompt.case
    for (user_id, reservation), script in SCRIPTS.items():
        if wrote.user_id == user_id and reservation in wrote.message:
            return script(prompt)
    return {"text": "The offline desk knows only its sample. Set AIRLINE_MODEL for a real agent."}


def unless_refused(text: str) -> Any:
    def reply(prompt: bt.Prompt[CustomerWrote]) -> dict[str, str]:
        refusal = getattr(prompt.history[-1], "refusal", None)
        return {"text": f"I am sorry, but {refusal}." if refusal else text}

    return reply


compensate = bt.Use(tools.send_certificate, {"user_id": "ida", "amount": 50})

SCRIPTS = {
    ("ida", "IDA002"): bt.Scripted(
        bt.Use(tools.get_reservation_details, {"reservation_id": "IDA002"}),
        compensate,  # Refused: a delay counts only once the reservation is changed or cancelled.
        bt.Use(tools.cancel_reservation, {"reservation_id": "IDA002"}),
        compensate,
        unless_refused("IDA002 is cancelled, and a certificate for 50 is in your profile."),
    ),
    ("tomas", "TOM001"): bt.Scripted(
        bt.Use(tools.cancel_reservation, {"reservation_id": "TOM001"}),  # Refused for good.
        unless_refused("TOM001 is cancelled."),
    ),
}
