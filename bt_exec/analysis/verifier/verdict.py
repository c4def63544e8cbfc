"""What `bt.verify` returns."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from bt_exec.analysis.scenario import Scenario
from bt_exec.analysis.verifier.examples import Examples
from bt_exec.analysis.verifier.replaying import Told


@dataclass(frozen=True)
class Counterexample:
    """`scenario.run(unit)` gives a simulator in which it has happened."""

    property: str
    detail: str
    scenario: Scenario
    steps: Told
    run: str | None
    """The id of the run that is stuck, or else of the last that did anything."""


@dataclass(frozen=True)
class Progress:
    states: int
    waiting: int
    depth: int
    seconds: float


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only if the search was complete and every property held."""

    examples: Examples
    counterexample: Counterexample | None
    cut_short: str
    """Why nothing is proved, although there is no counterexample."""
    met_a_limit: bool
    """It was cut short by the limit on states or on time."""
    properties: tuple[str, ...]
    states: int
    transitions: int
    depth: int
    seconds: float
    met_the_horizon: bool
    unreached: tuple[str, ...]
    """The top node of each subtree that no path ticked. Like the next, known only of a pass."""
    never_happened: tuple[str, ...]
    """The unit's signals that came on no path, and its tools that were done on none."""
    unchecked: tuple[str, ...]
    """What bears on this unit and lies outside the search, such as a foreign behaviour's I/O."""
    errors: tuple[str, ...]
    """What the application's functions raised, if the examples say that they `may_raise`."""

    @property
    def outcome(self) -> Literal["passed", "failed", "incomplete"]:
        return "failed" if self.counterexample else "incomplete" if self.cut_short else "passed"

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def __repr__(self) -> str:
        # Words for the ledger's entries belong to the views, which lie above the drivers.
        return "\n".join(import_module("bt_exec.views.verdict").lines(self))
