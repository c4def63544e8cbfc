"""Finds a peer's fastest set-ups on this machine, and makes a trial of them."""

from collections.abc import Sequence

from benchmarks.bench import Bench, Trial, note
from benchmarks.peers.peer import Peer, Setup

FINALISTS = 2
SHARE_FOR_THE_SURVEY = 0.5


def at_its_best(bench: Bench, peer: Peer, setups: Sequence[Setup], runs: int, steps: int) -> Trial:
    """The better rate of two finalists, so that one unlucky survey cannot cost a peer its best."""

    def rate(setup: Setup, runs: int) -> float:
        steps_a_second = peer.rate(setup, bench.new_path(), runs, steps)
        note(f"  {peer.name} ({setup}): {steps_a_second:,.0f} steps/s")
        return steps_a_second

    if len(setups) > FINALISTS:
        few = max(round(runs * SHARE_FOR_THE_SURVEY), 1)
        setups = sorted(setups, key=lambda setup: rate(setup, few))[-FINALISTS:]
    return lambda: max(rate(setup, runs) for setup in setups)
