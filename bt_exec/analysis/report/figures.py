"""The report's rows. Their fields are the names in its JSON. A share of nothing is None."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from bt_exec.analysis.report.scratch import Scratch, Spread
from bt_exec.model.clock import to_datetime

MODES = ("none", "deterministic", "agent", "hybrid", "human", "")
TOKENS = ("input_tokens", "output_tokens", "cached_tokens")


@dataclass(slots=True)
class Runs:
    tree: str
    mode: str | None
    runs: int = 0
    share: float | None = None
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    open: int = 0


@dataclass(slots=True)
class Stage:
    tree: str
    tool: str
    calls: int = 0
    done: int = 0
    refused: int = 0
    withdrawn: int = 0
    open: int = 0
    success: float | None = None
    stops: int = 0
    clean_stops: int = 0
    escalated_stops: int = 0
    stop_correctness: float | None = None


@dataclass(slots=True)
class Refusals:
    tool: str
    check: str
    calls: int


@dataclass(slots=True)
class Authority:
    calls: int = 0
    signals: int = 0
    people: int = 0


@dataclass(slots=True)
class Duplicates:
    signal_ids: int = 0
    run_keys: int = 0
    answers: int = 0
    calls: int = 0


@dataclass(slots=True)
class Role:
    role: str
    asked: int = 0
    approved: int = 0
    edited: int = 0
    rejected: int = 0
    answered: int = 0
    expired: int = 0
    withdrawn: int = 0
    open: int = 0
    wait: Spread = field(default_factory=Spread)


@dataclass(slots=True)
class Person:
    person: str
    decisions: int = 0
    interventions: int = 0


@dataclass(slots=True)
class Recovery:
    trouble: str
    recovered: int = 0
    open: int = 0
    time: Spread = field(default_factory=Spread)


@dataclass(slots=True)
class Tokens:
    prompt: str
    model: str | None
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    unpriced: int = 0
    """The replies that gave no cost, and that `cost` therefore leaves out."""
    cost: str | None = None
    """A decimal number, as text so that JSON keeps it exact."""


@dataclass(frozen=True, slots=True)
class Report:
    unit: str
    first: datetime | None
    last: datetime | None
    pruned_before: datetime | None
    signals: int
    escalations: int
    runs: list[Runs]
    stages: list[Stage]
    gate_refusals: list[Refusals]
    authority_refusals: Authority
    duplicates: Duplicates
    roles: list[Role]
    people: list[Person]
    recoveries: list[Recovery]
    tokens: list[Tokens]


class Tallies:
    """A report in the making. It grows only with the names of trees, tools, people and models."""

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.signals = self.escalations = 0
        self.authority, self.duplicates = Authority(), Duplicates()
        self.refusals: Counter[tuple[str, str]] = Counter()
        self.runs: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.stages: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.tokens: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.costs: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
        self.roles: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.people: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.troubles: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def recovered(self, trouble: str, length: int) -> None:
        self.troubles[trouble]["recovered"] += 1
        self.scratch.add_length(f"recovery {trouble}", length)

    def waited(self, role: str, length: int) -> None:
        self.scratch.add_length(f"wait {role}", length)

    def report(
        self, unit: str, first: int | None, last: int | None, pruned_before: datetime | None
    ) -> Report:
        spread = self.scratch.spread
        refusals = [Refusals(*names, count) for names, count in sorted(self.refusals.items())]
        return Report(
            unit,
            None if first is None else to_datetime(first),
            None if last is None else to_datetime(last),
            pruned_before,
            self.signals,
            self.escalations,
            self._runs(),
            [_stage(tree, tool, counts) for (tree, tool), counts in sorted(self.stages.items())],
            refusals,
            self.authority,
            self.duplicates,
            [Role(r, **n, wait=spread(f"wait {r}")) for r, n in sorted(self.roles.items())],
            [Person(person, **counts) for person, counts in sorted(self.people.items())],
            [
                Recovery(trouble, **counts, time=spread(f"recovery {trouble}"))
                for trouble, counts in sorted(self.troubles.items())
            ],
            [self._tokens(*names) for names in sorted(self.tokens)],
        )

    def _tokens(self, prompt: str, model: str) -> Tokens:
        cost = self.costs.get((prompt, model))
        text = None if cost is None else f"{cost.normalize():f}"
        return Tokens(prompt, model or None, **self.tokens[prompt, model], cost=text)

    def _runs(self) -> list[Runs]:
        of_trees: Counter[str] = Counter()
        for (tree, _), counts in self.runs.items():
            of_trees[tree] += counts.total()
        rows = []
        for tree, mode in sorted(self.runs, key=lambda each: (each[0], MODES.index(each[1]))):
            counts = self.runs[tree, mode]
            share = counts.total() / of_trees[tree]
            rows.append(Runs(tree, mode or None, counts.total(), share, **counts))
        return rows


def _stage(tree: str, tool: str, counts: Counter[str]) -> Stage:
    stage = Stage(tree, tool, **counts)
    stage.open = stage.calls - stage.done - stage.refused - stage.withdrawn
    stage.success = _share(stage.done, stage.refused)
    stage.stop_correctness = _share(stage.clean_stops, stage.escalated_stops)
    return stage


def _share(good: int, bad: int) -> float | None:
    return good / (good + bad) if good + bad else None
