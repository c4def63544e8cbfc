"""`bt-exec simulate`."""

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.attention import Attention
from bt_exec.cli.exits import FINDING
from bt_exec.cli.lines import Line, SignalFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.options import SIGNALS, App, Json, Slots
from bt_exec.cli.output import keeping_stdout_clean, print_json, say
from bt_exec.cli.progress import Progress
from bt_exec.cli.summary import Summary
from bt_exec.cli.tally import Tally
from bt_exec.drivers.simulator import START
from bt_exec.drivers.slots import DEFAULT_SLOTS
from bt_exec.kernel import cloudevent, mail
from bt_exec.kernel.program import Program, program_of
from bt_exec.model.clock import to_datetime
from bt_exec.views.text import moment

AFTER_THE_LAST = timedelta(minutes=1)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)
"""The clock stops here, so that every deadline is still a date."""

Timed = tuple[Line, datetime | None]


def simulate(
    app: App,
    signals: Annotated[str, SIGNALS],
    slots: Slots = DEFAULT_SLOTS,
    as_json: Json = False,
) -> None:
    """Play signals on a virtual clock, with no store or real call.

    Each signal arrives at its own time, or at once if that is past or not given. The clock stops
    a minute after the last. A bad line is reported, the others are taken, and the exit is 1.
    """
    sys.dont_write_bytecode = True
    tally = Tally()
    with keeping_stdout_clean(as_json):
        unit, source = load_unit(app), SignalFile(signals)
        program = program_of(unit)
        start, lines = _with_start((line, _time_of(line, program)) for line in source)
        simulator = bt.Simulator(unit, start=start, slots=slots)
        with Progress(source, tally, wanted=not as_json) as progress:
            for line, time in lines:
                if time:
                    simulator.advance(time)
                tally.add(line.number, simulator.send(line.signal))
                progress.show()
            simulator.advance(AFTER_THE_LAST)
    if as_json:
        print_json(simulator.each_run())
    else:
        say(f"Simulated {moment(start)} to {moment(simulator.now)} UTC.")
        say(str(tally))
        summary = Summary(simulator.each_run())
        summary.print()
        Attention(simulator).print()
        if summary.is_partial:
            say("Add --json to get every run.")
    if tally.has_bad_lines:
        raise typer.Exit(FINDING)


def _with_start(lines: Iterator[Timed]) -> tuple[datetime, Iterable[Timed]]:
    """The first time that is given, and all the lines still."""
    read = []
    for line, time in lines:
        read.append((line, time))
        if time:
            return time, chain(read, lines)
    return START, read


def _time_of(line: Line, program: Program) -> datetime | None:
    """None for an invalid signal too: it must not move the clock for the others."""
    if line.signal.problem:
        return None
    try:
        event = cloudevent.parse(line.signal.text)
        if route := program.routes.get(event.type):
            mail.validated(route.signal, event.data)
    except Exception:
        return None
    return None if event.time is None else min(to_datetime(event.time), LATEST)
