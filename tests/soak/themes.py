"""What a day dwells on. A rule is soon tested only if the things that it takes come together."""

from typing import NamedTuple


class Theme(NamedTuple):
    """Weights of moves, and of kinds of node, tools and trees, that such a day always has."""

    moves: dict[str, float]
    parts: dict[str, float]


# fmt: off
THEMES = {
    "calls": Theme({}, {}),
    "order": Theme({"report": 30, "backlog": 4, "stall": 4, "crash": 4, "resend": 3}, {}),
    "deploys": Theme({"deploy": 16, "report": 6, "flag": 20},
                     {"simplex": 8, "standing": 3, "pay": 6, "wire": 6}),
    "restores": Theme({"back_up": 3, "restore": 8, "crash": 4, "go": 10},
                      {"steps": 10, "wait": 6, "pay": 6}),
    "deaths": Theme({"poison": 12, "restart": 5, "crash": 10, "go": 10, "rearm": 3},
                    {"every": 6, "optional": 4, "repeat": 4, "work": 6}),
    "reasoners": Theme({"crash": 5}, {"agent": 30, "plan": 15}),
    "switches": Theme({"retry": 16, "rearm": 4, "crash": 6, "stall": 6, "go": 10},
                      {"simplex": 10, "hand_over": 14, "standing": 3, "condition": 6}),
    "keys": Theme({"prune": 8, "resend": 6, "go": 20, "flag": 20}, {"race": 10, "raises": 3}),
    "budgets": Theme({"jump": 10, "crash": 8, "go": 20}, {"pay": 60}),
}
# fmt: on
