"""What an audit finds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["done", "refused", "unknown"]


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the gate says of the call at `index` in an episode. `reasons` match `rules`."""

    id: str | int
    index: int
    verdict: Literal["allowed", "refused"]
    rules: list[str]
    reasons: list[str]
    tool: str
    recorded: Outcome
    """What became of the call in the recording, whatever the gate says."""
    unjudged: list[str] = field(default_factory=list)
    """The checks that need a run, which a recorded call lacks. Any of them might refuse it."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A part of the recording that could not be read or applied. Lines count from 1."""

    line: int
    index: int | None
    detail: str

    def __str__(self) -> str:
        call = "" if self.index is None else f", call {self.index}"
        return f"line {self.line}{call}: {self.detail}"


@dataclass(repr=False)
class Audit:
    episodes: int = 0
    verdicts: list[Judgement] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    undeclared: Counter[str] = field(default_factory=Counter)
    """Calls that were not judged, because the unit has no tool of that name."""
    unjudged: Counter[str] = field(default_factory=Counter)
    """For each check that needs a run, how many calls it was not tried on, reads included."""

    @property
    def refused(self) -> list[Judgement]:
        return [verdict for verdict in self.verdicts if verdict.verdict == "refused"]

    def add(self, other: "Audit") -> None:
        self.episodes += other.episodes
        self.verdicts += other.verdicts
        self.problems += other.problems
        self.undeclared += other.undeclared
        self.unjudged += other.unjudged

    def __repr__(self) -> str:
        gaps = f"; not judged: {', '.join(self.unjudged)}" if self.unjudged else ""
        return (
            f"<audit: {len(self.refused)} of {len(self.verdicts)} calls refused; "
            f"episodes: {self.episodes}; problems: {len(self.problems)}{gaps}>"
        )
