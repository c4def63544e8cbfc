"""Judges a history by the laws. It imports nothing from bt_exec.

A history is the ledger, with what the receivers saw in between. Each check is an assertion about
one kind of event, given the facts before it.
"""

from tests.soak.checker import (  # noqa: F401
    assurance,
    calls,
    deploys,
    gate,
    jobs,
    loops,
    people,
    progress,
    reactions,
    reasoners,
    repairs,
    restores,
    sagas,
    signals,
    subtrees,
)
from tests.soak.checker.checks import CHECKS, Event, Violation, check

__all__ = ["CHECKS", "Event", "Violation", "check"]
