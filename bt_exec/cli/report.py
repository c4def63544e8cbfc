"""`bt-exec report`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from bt_exec.analysis.report import Report, report_on
from bt_exec.analysis.report.scratch import Spread
from bt_exec.cli.options import Db, Json
from bt_exec.cli.output import print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.cli.tables import print_table
from bt_exec.cli.values import time_of
from bt_exec.views.text import counted, moment

_SINCE = typer.Option(
    "--since", metavar="TIME", help="Only from this date or time on. With no offset it is UTC."
)
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def report(db: Db, since: Annotated[str | None, _SINCE] = None, as_json: Json = False) -> None:
    """Sum up the ledger: modes, stages, refusals, people's load, recoveries, tokens and cost."""
    begin = None if since is None else time_of(since, "--since")
    figures = report_on(open_store(db), begin)
    if as_json:
        print_json([asdict(figures)])
    elif figures.first is None or figures.last is None:
        say("The ledger has nothing in that time." if since else "The ledger is empty.")
    else:
        say(f"'{figures.unit}', from {moment(figures.first)} to {moment(figures.last)} UTC.")
        _print_totals(figures)
        _print_tables(figures)


def _print_totals(figures: Report) -> None:
    refused, twice = figures.authority_refusals, figures.duplicates
    if figures.pruned_before:
        say(
            f"What ended before {moment(figures.pruned_before)} is pruned, and is not counted "
            "unless a live run or an incident keeps it."
        )
    signals = counted(figures.signals, "signal")
    runs = counted(sum(row.runs for row in figures.runs), "run")
    say(f"{signals}, {runs}, {counted(figures.escalations, 'escalation')}.")
    say(
        f"Refused for want of authority: {counted(refused.calls, 'call')}, "
        f"{counted(refused.signals, 'signal')}, {counted(refused.people, 'act')} of people."
    )
    say(
        f"Duplicates suppressed: {counted(twice.signal_ids, 'signal id')}, "
        f"{counted(twice.run_keys, 'run key')}, {counted(twice.answers, 'answer')}, "
        f"{counted(twice.calls, 'call')}."
    )


def _print_tables(figures: Report) -> None:
    _table(
        "Runs and mode mix",
        "tree mode runs share succeeded failed cancelled open",
        (
            [r.tree, r.mode, r.runs, _percent(r.share), r.succeeded, r.failed, r.cancelled, r.open]
            for r in figures.runs
        ),
    )
    _table(
        "Stages",
        "tree tool calls done refused withdrawn open success stops correct",
        (
            [
                *(s.tree, s.tool, s.calls, s.done, s.refused, s.withdrawn, s.open),
                *(_percent(s.success), s.stops, _percent(s.stop_correctness)),
            ]
            for s in figures.stages
        ),
    )
    refusals = ([r.tool, r.check, r.calls] for r in figures.gate_refusals)
    _table("Refused at the gate", "tool check calls", refusals)
    _table(
        "Requests to people, and the wait for a decision",
        "role asked approved edited rejected answered expired withdrawn open median p95 max",
        (
            [
                *(r.role, r.asked, r.approved, r.edited, r.rejected),
                *(r.answered, r.expired, r.withdrawn),
                *(r.open, *_lengths(r.wait)),
            ]
            for r in figures.roles
        ),
    )
    people = ([p.person, p.decisions, p.interventions] for p in figures.people)
    _table("People", "person decisions interventions", people)
    recoveries = ([r.trouble, r.recovered, r.open, *_lengths(r.time)] for r in figures.recoveries)
    _table("Time to recover", "from recovered open median p95 max", recoveries)
    tokens = (
        [
            *(t.prompt, t.model, t.replies, t.input_tokens, t.cached_tokens, t.output_tokens),
            *(t.cost, t.unpriced),
        ]
        for t in figures.tokens
    )
    _table("Tokens and cost", "prompt model replies input cached output cost unpriced", tokens)


def _table(title: str, headings: str, rows: Iterable[Sequence[object]]) -> None:
    if cells := [[f"{cell:,}" if type(cell) is int else cell for cell in row] for row in rows]:
        say()
        say(title)
        print_table(headings.upper().split(), cells)


def _percent(share: float | None) -> str | None:
    """Rounding never makes it all or nothing."""
    if share is None:
        return None
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _lengths(spread: Spread) -> list[str | None]:
    return [None if s is None else _length(s) for s in (spread.median, spread.p95, spread.max)]


def _length(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS if seconds >= unit[1]), ("s", 1))
    return f"{seconds / size:.{3 if seconds < 1 else 1}f}".rstrip("0").rstrip(".") + f" {name}"
