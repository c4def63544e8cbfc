"""How many calls may be in flight at once, lane by lane."""

from bt_exec.ledger.events import Lane

DEFAULT_SLOTS = 64
RESERVED_SLOTS = 8
RESPONSE_SLOTS = 512
"""For all reflexes together. The gate lets each have a few."""


def slots_by_lane(ordinary: int) -> dict[Lane, int]:
    if not isinstance(ordinary, int) or ordinary < 1:
        raise ValueError(f"slots is {ordinary!r}. Give a whole number of 1 or more.")
    return {"reflex": RESPONSE_SLOTS, "immediate": RESERVED_SLOTS, "ordinary": ordinary}
