"""`bt-exec serve`."""

import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

import bt_exec as bt
from bt_exec.adapters.mcp.serving.calls import gateways_of
from bt_exec.cli.executing import take_over_the_process
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.interrupts import STOPPING
from bt_exec.cli.loading import load_unit
from bt_exec.cli.on_temporal import connect
from bt_exec.cli.options import DEFAULT_SLOTS, App, Db, OnTemporal, Place, Slots
from bt_exec.cli.output import say, warn
from bt_exec.cli.retention import Around, Incidents, IncidentsFor, Keep, retention_of
from bt_exec.cli.standby import taken_from_mcp
from bt_exec.cli.tracing import traced_if_asked
from bt_exec.model.errors import needs_extra
from bt_exec.server.identity import AGENT, AGENTS, OPERATORS, TOKENS, Identities, WrongSetting

if TYPE_CHECKING:
    from bt_exec.server.local import ServedExecutive
    from bt_exec.server.on_temporal import ServedOnTemporal

NEWS_SECONDS = 1
FAILED_SECONDS = 3
LOOK_SECONDS = 0.05

Port = Annotated[
    int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")
]
Host = Annotated[
    str,
    typer.Option("--host", metavar="ADDRESS", help="Beyond loopback, put a TLS proxy in front."),
]


def serve(
    app: App,
    db: Db,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    slots: Slots = DEFAULT_SLOTS,
    keep: Keep = None,
    around: Around = None,
    incidents: Incidents = None,
    incidents_for: IncidentsFor = None,
) -> None:
    """Recover the store and stay up, with an HTTP API for signals and for people.

    BT_EXEC_TOKENS="shop=TOKEN,fiona=TOKEN" says who each token is. A token has at least 20
    characters. With none set, one is made and printed. BT_EXEC_READERS, BT_EXEC_OPERATORS and
    BT_EXEC_ADMINS name who may read, operate runs and change roles.
    BT_EXEC_SOURCES="broker=shop,broker=security" lets a token send as other sources too.
    BT_EXEC_AGENTS="bot,clerk=GATEWAY" names who may call gateways, over MCP at /mcp.
    """
    with needs_extra("server"):
        from bt_exec.server.listener import Listener, bind
        from bt_exec.server.service import Service

    retention = retention_of(keep, around, incidents, incidents_for)
    identities, new_tokens = _identities(), dict[str, str]()
    executive = _backend(load_unit(app), db, slots, retention)
    gateways = gateways_of(executive.program)
    if not identities.names:
        identities, new_tokens = Identities.with_new_tokens([AGENT] if gateways else [])
    _require_known(identities, gateways)
    interrupts = take_over_the_process()
    service = Service(executive, identities)
    with (
        bind(host, port) as listening,
        traced_if_asked(executive),
        nullcontext() if isinstance(db, OnTemporal) else taken_from_mcp(db),
        executive,
        Listener(service, listening) as listener,
    ):

        def is_over() -> bool:
            return bool(interrupts.exit_code) or executive.stopped.done() or not listener.is_up

        for name, token in new_tokens.items():
            say(f"{TOKENS} is not set. Until it stops, the token of '{name}' is {token}")
        say(f"Serving '{service.program.unit.name}' on {listener.url}")
        for name, tree in gateways.items() if service.mcp else ():
            path = f"/{quote(name)}" if tree.is_of_sessions else "?run=ID"
            say(f"MCP for '{name}': {listener.url}/mcp{path}")
        say(f"Console: {listener.url}/console/  API: {listener.url}/docs")
        sys.stdout.flush()
        if not identities.operators:
            warn(f"Nobody may cancel, retry or settle here. Name who may in {OPERATORS}.")
        if gateways and not identities.agents:
            warn(f"Nobody may call a gateway here. Name who may in {AGENTS}.")
        # A sender that is retrying an alarm gets in before the calls that the store has queued.
        _wait(is_over, NEWS_SECONDS)
        executive.release()
        _wait(is_over)
        if executive.stopped.done():
            warn(f"The executive has stopped. Answering 503 for {FAILED_SECONDS} s, then leaving.")
            _wait(lambda: bool(interrupts.exit_code), FAILED_SECONDS)
        elif not interrupts.exit_code:
            raise bt.Error("the HTTP server has stopped")
        else:
            warn(STOPPING)


def _backend(
    unit: bt.Unit, db: Place, slots: int, retention: "bt.Retention | None"
) -> "ServedExecutive | ServedOnTemporal":
    from bt_exec.server.local import ServedExecutive

    if not isinstance(db, OnTemporal):
        return ServedExecutive(unit, db, slots=slots, held=db.exists(), retention=retention)
    connection = connect(db.address)
    from bt_exec.server.on_temporal import ServedOnTemporal

    return ServedOnTemporal(unit, connection, db.partition or "", slots, retention)


def _identities() -> Identities:
    try:
        identities = Identities.of(os.environ)
    except WrongSetting as error:
        raise WrongCall(str(error)) from None
    # So that no process that a tool starts inherits them.
    os.environ.pop(TOKENS, None)
    return identities


def _require_known(identities: Identities, gateways: Collection[str]) -> None:
    if unknown := sorted(set().union(*identities.agents.values()) - {"", *gateways}):
        known = ", ".join(gateways) or "none"
        raise WrongCall(f"{AGENTS} names the gateway '{unknown[0]}'. The unit has: {known}.")


def _wait(is_over: Callable[[], bool], seconds: float = float("inf")) -> None:
    end = time.monotonic() + seconds
    while not is_over() and time.monotonic() < end:
        time.sleep(LOOK_SECONDS)
