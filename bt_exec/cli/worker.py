"""`bt-exec worker`."""

import sys
import time
from typing import Annotated

import typer

from bt_exec.cli.executing import take_over_the_process
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.interrupts import STOPPING
from bt_exec.cli.loading import load_object, load_unit
from bt_exec.cli.on_temporal import connect
from bt_exec.cli.options import DEFAULT_SLOTS, App, Temporal
from bt_exec.cli.output import say, warn
from bt_exec.cli.retention import Around, Incidents, IncidentsFor, Keep, retention_of
from bt_exec.drivers.temporalio.limits import MOST_SLOTS
from bt_exec.kernel.build.program import program_of

LOOK_SECONDS = 0.1

_SLOTS = typer.Option(
    "--slots", metavar="N", min=1, max=MOST_SLOTS, help="The most calls of a partition in flight."
)
_SINK = typer.Option(
    "--sink",
    metavar="MODULE:FUNCTION",
    help="Is given each partition's name and the next entries of its ledger, in order.",
)


def worker(
    app: App,
    address: Temporal,
    slots: Annotated[int, _SLOTS] = DEFAULT_SLOTS,
    sink: Annotated[str | None, _SINK] = None,
    keep: Keep = None,
    around: Around = None,
    incidents: Incidents = None,
    incidents_for: IncidentsFor = None,
) -> None:
    """Run the unit on Temporal, until stopped. Start as many as the work needs.

    TEMPORAL_NAMESPACE, TEMPORAL_API_KEY, TEMPORAL_TLS and Temporal's other settings apply.
    """
    retention = retention_of(keep, around, incidents, incidents_for)
    unit = load_unit(app)
    function = None if sink is None else load_object(sink, "--sink")
    if sink is not None and not callable(function):
        raise WrongCall(f"--sink: {sink} is not a function.")
    connection = connect(address)
    from bt_exec.drivers.temporalio.worker import Worker

    interrupts = take_over_the_process()
    with Worker(unit, connection, slots=slots, sink=function, retention=retention) as running:
        version, namespace = program_of(unit).version, connection.client.namespace
        say(f"Working on '{unit.name}' ({version}) at {address}, in the namespace '{namespace}'.")
        sys.stdout.flush()
        while not (interrupts.exit_code or running.stopped.done()):
            time.sleep(LOOK_SECONDS)
        if interrupts.exit_code:
            warn(STOPPING)
