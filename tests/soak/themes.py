"""What a day dwells on. A rule is soon tested only if the things that it takes come together."""

from typing import NamedTuple


class Theme(NamedTuple):
    """Weights of the moves, and of the parts of a unit and its flags, that such a day favours."""

    moves: dict[str, float]
    parts: dict[str, float]


# fmt: off
THEMES = {
    "calls": Theme({}, {"agent": 0, "plan": 0}),
    "order": Theme({"report": 30, "outage": 6, "backlog": 4, "stall": 4, "resend": 3}, {}),
    "deploys": Theme({"deploy": 16, "report": 6, "flag": 20},
                     {"simplex": 8, "standing": 3, "pay": 6, "wire": 6, "leaked": 8, "frozen": 3}),
    "restores": Theme({"back_up": 3, "restore": 8, "crash": 4, "go": 10, "jump": 2, "damage": 3},
                      {"steps": 10, "wait": 6, "pay": 6}),
    "deaths": Theme({"poison": 12, "restart": 5, "crash": 10, "go": 10},
                    {"every": 6, "optional": 4, "repeat": 4, "work": 20, "leaked": 6}),
    "reasoners": Theme({"crash": 5}, {"agent": 30, "plan": 15}),
    "switches": Theme({"retry": 16, "rearm": 4, "crash": 6, "stall": 6, "go": 10},
                      {"simplex": 10, "hand_over": 14, "standing": 3, "condition": 6}),
    "keys": Theme({"prune": 8, "resend": 6, "price": 6, "go": 20, "flag": 20},
                  {"race": 10, "raises": 3, "alarm": 20}),
    "approvals": Theme({"answer": 30, "go": 12, "retry": 8},
                       {"pay": 20, "retry": 10, "caution": 0.7, "agent": 6}),
    "doubts": Theme({"rush": 8, "crash": 6}, {"hold": 40, "large pool": 6}),
    "budgets": Theme({"jump": 10, "crash": 8, "go": 20},
                     {"pay": 60, "low cap": 4, "long window": 4}),
    "sagas": Theme({"go": 12, "flag": 12, "cancel": 3, "report": 4},
                   {"saga": 12, "retry": 12, "hold": 12, "book": 12, "leaked": 6,
                    "repeat": 10}),
    "loops": Theme({"sample": 40, "crash": 3, "suspend": 2, "resume": 6, "flag": 8, "rearm": 4},
                   {"loop": 40, "shield": 30, "standing": 3, "idempotent": 0.7, "leaked": 3,
                    "frozen": 2, "fresh": 0.1, "timely": 0.1, "lateness": 1}),
    "reactions": Theme({"flag": 30, "go": 8},
                       {"react": 40, "subtree": 15, "alarm": 30, "idempotent": 0.5, "book": 12}),
    "jobs": Theme({"flag": 20, "price": 12, "go": 8, "cancel": 3},
                  {"job": 30, "preempt": 8, "time_box": 8, "alarm": 10}),
    "repairs": Theme({"go": 12, "sample": 12, "price": 8, "answer": 20},
                     {"simplex": 30, "shield": 6, "pump": 15, "hold": 15, "room": 0.8,
                      "look_ahead": 0.8, "fresh": 0.1, "caution": 0.2, "large pool": 3}),
}
# fmt: on

TALKS = ("gateways", "chats", "letters", "gateways", "chats")
"""One day in five has one of these themes, with a unit and a checker of their own."""
