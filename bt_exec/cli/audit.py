"""`bt-exec audit`."""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

import typer

import bt_exec as bt
from bt_exec.analysis.audit.auditor import Auditor
from bt_exec.analysis.audit.reading import episodes_in, world_in
from bt_exec.analysis.audit.report import Judgement
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.files import InputFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.options import App, Json
from bt_exec.cli.output import keeping_stdout_clean, print_json, say, warn
from bt_exec.cli.tables import print_table
from bt_exec.cli.values import time_of
from bt_exec.drivers.simulator.simulator import START
from bt_exec.views.text import counted

MOST_NAMED = 10

_EPISODES = typer.Option(
    "--episodes",
    metavar="FILE",
    help="Episodes or chat logs, as JSON or JSON Lines. Give - for standard input.",
)
_WORLD = typer.Option("--world", metavar="FILE", help="The world that each episode begins with.")
_START = typer.Option(
    "--start",
    metavar="TIME",
    help="When an episode with no times took place. With no offset it is UTC.",
)


def audit(
    app: App,
    episodes: Annotated[str, _EPISODES],
    world: Annotated[str | None, _WORLD] = None,
    start: Annotated[str, _START] = START.isoformat(),
    as_json: Json = False,
) -> None:
    """Judge recorded tool calls by the unit's rules, with no real call.

    Each write is judged in the state that the recording had reached. The exit is 1 if any is
    refused, or if a part of the recording could not be read or applied.
    """
    sys.dont_write_bytecode = True
    with keeping_stdout_clean(as_json):
        auditor = _auditor(load_unit(app), world, time_of(start, "--start"))
    totals = _Totals()
    verdicts = _verdicts(auditor, episodes, totals, as_json)
    if as_json:
        print_json(verdicts)
    else:
        print_table(["EPISODE", "CALL", "TOOL", "RECORDED", "RULE", "WHY"], _refusals(verdicts))
        totals.print()
    totals.warn_of_gaps()
    if totals.refused or totals.problems:
        raise typer.Exit(FINDING)


class _Totals:
    def __init__(self) -> None:
        self.episodes = self.judged = self.refused = self.done_anyway = self.in_part = (
            self.problems
        ) = 0
        self.rules: Counter[str] = Counter()
        self.undeclared: Counter[str] = Counter()
        self.unjudged: Counter[str] = Counter()

    def add(self, verdict: Judgement) -> None:
        self.judged += 1
        self.refused += bool(verdict.rules)
        self.done_anyway += bool(verdict.rules) and verdict.recorded == "done"
        self.in_part += bool(verdict.unjudged) and not verdict.rules
        self.rules.update(set(verdict.rules))

    def print(self) -> None:
        if self.refused:
            say()
            print_table(
                ["RULE", "REFUSES"], sorted(self.rules.items(), key=lambda r: (-r[1], r[0]))
            )
            say()
        anyway = (
            f", of which the recording carried out {self.done_anyway:,}" if self.refused else ""
        )
        say(
            f"Judged {counted(self.judged, 'call')} in {counted(self.episodes, 'episode')}: "
            f"{self.judged - self.refused:,} allowed and {self.refused:,} refused{anyway}."
        )
        if self.in_part:
            say(f"Of those allowed, {self.in_part:,} might be refused by a check that needs a run.")

    def warn_of_gaps(self) -> None:
        sys.stdout.flush()
        if self.undeclared:
            names = [f"{name} ({n:,})" for name, n in self.undeclared.most_common(MOST_NAMED)]
            more = ["…"] if len(self.undeclared) > MOST_NAMED else []
            warn(f"Not judged, as the unit declares no such tool: {', '.join(names + more)}")
        if self.unjudged:
            checks = ", ".join(f"{check} ({n:,})" for check, n in self.unjudged.most_common())
            warn(f"Not judged, as a recorded call has no run: {checks}")
        if not self.judged:
            warn("The recording has no write of this unit's tools, so nothing was judged.")


def _verdicts(auditor: Auditor, name: str, totals: _Totals, as_json: bool) -> Iterator[Judgement]:
    for entry in episodes_in(InputFile(name, "episodes").chunks()):
        with keeping_stdout_clean(as_json):
            found = auditor.judge(entry)
        totals.episodes += found.episodes
        totals.undeclared += found.undeclared
        totals.unjudged += found.unjudged
        totals.problems += len(found.problems)
        for problem in found.problems:
            warn(str(problem))
        for verdict in found.verdicts:
            totals.add(verdict)
            yield verdict


def _refusals(verdicts: Iterator[Judgement]) -> Iterator[list[object]]:
    for verdict in verdicts:
        for rule, reason in zip(verdict.rules, verdict.reasons, strict=True):
            yield [verdict.id, verdict.index, verdict.tool, verdict.recorded, rule, reason]


def _auditor(unit: bt.Unit, name: str | None, start: datetime) -> Auditor:
    if name is None:
        return Auditor(unit, None, start)
    chunks = InputFile(name, "the world").chunks()
    try:
        world = world_in(chunks)
        auditor = Auditor(unit, world, start)
    except bt.Error as error:
        raise WrongCall(f"{name}: {error}") from None
    fields = unit.world.model_fields
    known: set[Any] = {*fields, *(info.alias for info in fields.values())}
    for key in [key for key in world if key not in known][:MOST_NAMED]:
        warn(f"{name}: '{key}' is ignored, as {unit.world.__name__} has no such field.")
    return auditor
