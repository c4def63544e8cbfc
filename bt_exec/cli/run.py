"""`bt-exec run`."""

from pathlib import Path

import typer

import bt_exec as bt
from bt_exec.cli.executing import take_over_the_process
from bt_exec.cli.exits import FINDING
from bt_exec.cli.feed import Feed
from bt_exec.cli.interrupts import STOPPING, Interrupts
from bt_exec.cli.lines import SignalFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.next_steps import Attention
from bt_exec.cli.options import DEFAULT_SLOTS, App, DbFile, Json, Signals, Slots
from bt_exec.cli.output import keeping_stdout_clean, print_json, warn
from bt_exec.cli.progress import Progress
from bt_exec.cli.retention import Around, Incidents, IncidentsFor, Keep, retention_of
from bt_exec.cli.summary import Summary
from bt_exec.cli.tally import Tally
from bt_exec.cli.tracing import traced_if_asked
from bt_exec.drivers.protective import protective_signals


def run(
    app: App,
    db: DbFile,
    signals: Signals = None,
    slots: Slots = DEFAULT_SLOTS,
    keep: Keep = None,
    around: Around = None,
    incidents: Incidents = None,
    incidents_for: IncidentsFor = None,
    as_json: Json = False,
) -> None:
    """Recover the store, take signals, and do the work.

    Exits once input has ended and nothing is in flight or due within a minute. A bad line is
    reported, the others are taken, and the exit is 1. Failed runs do not change the exit.
    """
    retention = retention_of(keep, around, incidents, incidents_for)
    tally = Tally()
    with keeping_stdout_clean(as_json):
        executive = bt.Executive(load_unit(app), db, slots=slots, held=True, retention=retention)
        source = None if signals is None else SignalFile(signals)
        interrupts = take_over_the_process()
        _work(executive, source, tally, interrupts, Progress(source, tally, wanted=not as_json))
    if interrupts.exit_code:
        again = " Run again to go on: a signal that is sent twice counts once."
        warn(f"Stopped. {tally}{'' if executive._memory else again}")
        if not as_json:
            # A unit with a standing tree may never end in any other way.
            _print_what_waits(executive, db)
        raise typer.Exit(interrupts.exit_code)
    interrupts.release()
    if as_json:
        print_json(executive.each_run())
    else:
        if source:
            tally.print()
        summary = Summary(executive.each_run())
        summary.print()
        _print_what_waits(executive, db)
        if not executive._memory:
            summary.print_next_steps(db)
    if tally.has_bad_lines:
        raise typer.Exit(FINDING)


def _print_what_waits(executive: bt.Executive, db: Path) -> None:
    attention = Attention(executive)
    attention.print()
    if not executive._memory:
        attention.print_next_steps(db)


def _work(
    executive: bt.Executive,
    source: SignalFile | None,
    tally: Tally,
    interrupts: Interrupts,
    progress: Progress,
) -> None:
    with traced_if_asked(executive), executive:
        lookahead = source.look_ahead(protective_signals(executive._program)) if source else None
        feed = Feed(executive, source or (), tally, lookahead)
        try:
            with progress:
                while not interrupts.exit_code and feed.is_working():
                    progress.show(has_read_all=feed.has_read_all)
        finally:
            feed.stop()
        if interrupts.exit_code:
            warn(STOPPING)
    feed.count_replies()
