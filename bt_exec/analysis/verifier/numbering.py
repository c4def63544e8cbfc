"""Numbers the runs. Where it is exact, the responses of reflexes are numbered apart.

The kernel takes runs in the order of their numbers, so that order is part of a state. But a
response has a lane of its own at the gate. If no tick or outcome can change what another run
sees, its place among the other runs does not matter, and states that differ in that are equal.
"""

from bt_exec.analysis.verifier.states import OutOfRoom
from bt_exec.kernel.build.program import Program
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome

RESPONSES_FROM = 500
Counts = tuple[int, int]
"""How many runs there are in each of the two ranges."""


class NeedsOneRange(Exception):
    """One move has started both a response and another run."""


def responses_can_stand_apart(program: Program) -> bool:
    return not (
        program.standing
        or program.trackers
        or any(issubclass(route.signal, Notice | Outcome) for route in program.routes.values())
        or any(rule.is_unit_wide for rule in program.switch_policies.values())
    )


def numbers(counts: Counts) -> list[int]:
    others, responses = counts
    return [*range(1, others + 1), *range(RESPONSES_FROM + 1, RESPONSES_FROM + responses + 1)]


def last_in(counts: Counts, *, responses: bool) -> int:
    return RESPONSES_FROM + counts[1] if responses else counts[0]


def with_last(counts: Counts, last: int, *, responses: bool) -> Counts:
    counts = (counts[0], last - RESPONSES_FROM) if responses else (last, counts[1])
    if max(counts) >= RESPONSES_FROM - 1:
        raise OutOfRoom(f"one path has started {max(counts)} runs")
    return counts
