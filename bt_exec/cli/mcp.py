"""`bt-exec mcp`."""

import asyncio
from collections.abc import Mapping
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.adapters.mcp.serving.calls import LONGEST_WAIT, Address, Asker, Calls, gateways_of
from bt_exec.adapters.polling import Poller
from bt_exec.cli.executing import take_over_the_process
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.loading import load_unit
from bt_exec.cli.options import DEFAULT_SLOTS, App, DbFile, Slots
from bt_exec.cli.retention import Around, Incidents, IncidentsFor, Keep, retention_of
from bt_exec.cli.standby import Standby
from bt_exec.drivers.sessions import USUAL_WAIT
from bt_exec.kernel.build.tree import Tree
from bt_exec.model.errors import needs_extra
from bt_exec.server.identity import AGENT


def _option(name: str, metavar: str, words: str) -> object:
    return typer.Option(name, metavar=metavar, help=words)


By = Annotated[str, _option("--as", "NAME", "The caller. Only one caller's repeats join.")]
Gateway = Annotated[str | None, _option("--gateway", "NAME", "If the unit has several.")]
Session = Annotated[str, _option("--session", "NAME", "The session to open, or go on with.")]
State = Annotated[str | None, _option("--state", "JSON", "The session's first state.")]
Run = Annotated[str | None, _option("--run", "RUN", "Serve the bt.Gateway in this run's tree.")]
Wait = Annotated[
    float,
    typer.Option(
        "--wait",
        metavar="SECONDS",
        min=0,
        max=LONGEST_WAIT,
        help="After this long, a call returns that it is pending.",
    ),
]


def mcp(
    app: App,
    db: DbFile,
    by: By = AGENT,
    gateway: Gateway = None,
    session: Session = "",
    state: State = None,
    run: Run = None,
    wait: Wait = USUAL_WAIT,
    slots: Slots = DEFAULT_SLOTS,
    keep: Keep = None,
    around: Around = None,
    incidents: Incidents = None,
    incidents_for: IncidentsFor = None,
) -> None:
    """Offer a gateway's tools to an MCP host, over standard input and output.

    Several may share a store, with each other and with `serve`. It exits when its input ends,
    which withdraws no call and leaves the session open.
    """
    with needs_extra("agents"):
        from bt_exec.adapters.mcp.serving import stdio

    if not wait >= 0:
        raise WrongCall("--wait is not a number.")
    retention = retention_of(keep, around, incidents, incidents_for)
    wire = stdio.take_the_standard_streams()
    standby = Standby(load_unit(app), db, slots, retention)
    program, calls = standby._program, Calls(standby, standby.submit, Poller(standby))
    address = Address(by, gateway or _only(gateways_of(program), run), session, state, run)
    if run is None:
        _require_right(calls, address)
    interrupts = take_over_the_process()
    with standby:
        _require_right(calls, address)

        def is_over() -> bool:
            return bool(interrupts.exit_code) or standby.stopped.done()

        asyncio.run(stdio.serve(program, calls, Asker(address, wait), wire, is_over))


def _only(gateways: Mapping[str, Tree], run: str | None) -> str | None:
    names = [name for name, tree in gateways.items() if tree.is_of_sessions]
    return names[0] if len(names) == 1 and run is None else None


def _require_right(calls: Calls, address: Address) -> None:
    """Only a run needs the store, so no store is made for any other mistake."""
    try:
        calls.line(address)
    except bt.StoreError:
        raise
    except bt.Error as error:
        raise WrongCall(str(error)) from None
