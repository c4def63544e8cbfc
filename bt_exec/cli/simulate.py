"""`bt-exec simulate`."""

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

import bt_exec as bt
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.lines import Line, SignalFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.next_steps import Attention
from bt_exec.cli.options import SLOTS, App, Json, Signals
from bt_exec.cli.output import keeping_stdout_clean, print_json, say
from bt_exec.cli.progress import Progress
from bt_exec.cli.stores import open_store
from bt_exec.cli.summary import Summary
from bt_exec.cli.tables import print_table
from bt_exec.cli.tally import Tally
from bt_exec.cli.values import time_of
from bt_exec.drivers.inputs import stated_time
from bt_exec.drivers.simulator import stored
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.views.text import counted, moment

if TYPE_CHECKING:
    from bt_exec.analysis.scenario import Scenario

AFTER_THE_LAST = timedelta(minutes=1)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)
"""The clock stops here, so that every deadline is still a date."""

Timed = tuple[Line, datetime | None]

_SCENARIO = typer.Option("--scenario", metavar="FILE", help="Steps, tools' faults and people.")
_SEED = typer.Option("--seed", metavar="N", help="In place of the scenario's seed.")
_TRIALS = typer.Option("--trials", metavar="N", min=1, help="Play it N times, with N seeds.")
_FROM = typer.Option("--from", metavar="PATH", help="Start from a copy of this store.")
_AT = typer.Option(
    "--at", metavar="POINT", help="As it was at a ledger position, a time, or a run's start."
)
_THEN = typer.Option("--then", metavar="LENGTH", help="Go on this long at the end, such as 2d.")
_SAVE = typer.Option("--save", metavar="PATH", help="Write a new store, for explain and replay.")


def simulate(
    app: App,
    signals: Signals = None,
    scenario_file: Annotated[Path | None, _SCENARIO] = None,
    seed: Annotated[int | None, _SEED] = None,
    trials: Annotated[int | None, _TRIALS] = None,
    origin: Annotated[Path | None, _FROM] = None,
    at: Annotated[str | None, _AT] = None,
    then: Annotated[str | None, _THEN] = None,
    save: Annotated[Path | None, _SAVE] = None,
    slots: Annotated[int | None, SLOTS] = None,
    as_json: Json = False,
) -> None:
    """Play signals or a scenario on a virtual clock, with no real call.

    Each signal arrives at its own time, or at once if that is past or not given. The clock stops
    a minute after the last signal or step. A bad line is reported, the others are taken, and the
    exit is 1.
    """
    from bt_exec.analysis.scenario import Scenario

    sys.dont_write_bytecode = True
    if signals is None and not (scenario_file or origin):
        raise WrongCall("there is nothing to simulate. Give --signals, --scenario or --from.")
    if at is not None and not origin:
        raise WrongCall("--at is a point in a store. Name the store with --from.")
    if trials and (signals or save or not scenario_file):
        raise WrongCall("--trials needs --scenario, and goes with neither --signals nor --save.")
    if save:
        _require_new(save)
    scenario = Scenario.load(scenario_file) if scenario_file else Scenario()
    scenario.slots = slots or scenario.slots
    scenario.seed = scenario.seed if seed is None else seed
    # A manual scenario says all that happens, so nothing is added to it.
    usual = timedelta(0) if scenario.manual else AFTER_THE_LAST
    coda = usual if then is None else _length(then)
    with keeping_stdout_clean(as_json):
        unit = load_unit(app)
        loaded = _loaded(unit, origin, at, scenario.slots) if origin else None
    if trials:
        _play_trials(loaded or unit, scenario, coda, trials, as_json)
        return
    tally, source = Tally(), None if signals is None else SignalFile(signals)
    with keeping_stdout_clean(as_json), Progress(source, tally, wanted=not as_json) as progress:
        program = program_of(unit)
        first, lines = _with_start((line, _stated_time(line, program)) for line in source or ())
        scenario.start = scenario.begins(*first)
        simulator = scenario.prepare(loaded or unit)
        start = simulator.now
        for line, time in lines:
            simulator.advance(time or 0)
            tally.add(line, simulator.send(line.signal))
            progress.show()
        end = min(max(scenario.ends(start), simulator.now), LATEST)
        end += min(coda, LATEST + AFTER_THE_LAST - end)
        while (due := simulator.due) and due <= end:
            simulator.advance(due)
            progress.show(has_read_all=True)
        simulator.advance(end)
    if save:
        simulator.save(save)
    if as_json:
        print_json(simulator.each_run())
    else:
        if scenario.description:
            say(scenario.description)
        say(f"Simulated {moment(start)} to {moment(simulator.now)} UTC.")
        if source:
            tally.print()
        _summarise(simulator, save)
    if tally.has_bad_lines:
        raise typer.Exit(FINDING)


def _summarise(simulator: bt.Simulator, saved: Path | None) -> None:
    summary = Summary(simulator.each_run())
    summary.print()
    Attention(simulator).print()
    if saved:
        summary.print_next_steps(saved)
    else:
        every_run = " Add --json to get every run." if summary.is_partial else ""
        say(f"Add --save PATH to get a store that `explain` can read.{every_run}")


def _play_trials(
    subject: bt.Unit | bt.Simulator,
    scenario: "Scenario",
    coda: timedelta,
    trials: int,
    as_json: bool,
) -> None:
    start = subject.now if isinstance(subject, bt.Simulator) else scenario.begins()
    scenario.start = start
    scenario.advance(coda, at=scenario.ends(start))
    with keeping_stdout_clean(as_json):
        try:
            rows = bt.monte_carlo(subject, scenario, trials=trials, seed=scenario.seed or 0)
        except bt.Error as error:
            raise type(error)(
                " ".join([str(error), *map("({})".format, error.__notes__)])
            ) from None
    if as_json:
        print_json(rows)
        return
    say(f"{counted(trials, 'trial')}. Runs in each, by status:")
    say()
    table = []
    for status in (name for name in rows[0] if name not in ("trial", "seed", "runs")):
        counts = [row[status] for row in rows]
        if most := max(counts):
            seed = rows[counts.index(most)]["seed"]
            table.append([status, f"{fmean(counts):,.2f}", min(counts), most, seed])
    print_table(["STATUS", "MEAN", "FEWEST", "MOST", "SEED OF THE MOST"], table, empty="No runs.")
    say()
    say("To see one trial, give its seed to --seed and leave out --trials.")


def _require_new(path: Path) -> None:
    try:
        stored.require_new(path)
    except bt.StoreError as error:
        raise WrongCall(str(error)) from None


def _length(text: str) -> timedelta:
    from bt_exec.analysis.scenario.values import length_of

    try:
        return length_of(f"{text}s" if text.replace(".", "").isdecimal() else text)
    except ValueError as error:
        raise WrongCall(f"--then: {error}.") from None


def _loaded(unit: bt.Unit, origin: Path, at: str | None, slots: int) -> bt.Simulator:
    return bt.Simulator.load(unit, open_store(origin), at=at and _point(at), slots=slots)


def _point(text: str) -> int | datetime | str:
    if text.isdecimal():
        return int(text)
    try:
        return min(time_of(text, "--at"), LATEST)
    except WrongCall:
        return text


def _with_start(lines: Iterator[Timed]) -> tuple[list[datetime], Iterable[Timed]]:
    """The first time that is given, if any, and all the lines still."""
    read = []
    for line, time in lines:
        read.append((line, time))
        if time:
            return [time], chain(read, lines)
    return [], read


def _stated_time(line: Line, program: Program) -> datetime | None:
    time = stated_time(line.signal, program.routes)
    return time and min(time, LATEST)
