"""Which of a run's doings belong to turns that are over, and so may be pruned while it lives.

The state has where the latest turn began, for each `Every` and each outermost loop of a standing
tree. The row is under the path of the loop's child.
"""

from collections.abc import Mapping

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import View


def latest_turns(view: View, run_id: str) -> dict[str, int]:
    prefix = keys.turns_of(run_id)
    return {key.removeprefix(prefix): int(position) for key, position in view.scan(prefix)}


def latest_turn_above(turns: Mapping[str, int], path: str) -> int | None:
    """Where it began, in the nearest loop above that node. None if there is no such loop."""
    while path and path not in turns:
        path = path.rpartition("/")[0]
    return turns.get(path)


def is_of_a_past_turn(view: View, run_id: str, path: str, position: int) -> bool:
    return position <= (latest_turn_above(latest_turns(view, run_id), path) or -1)
