"""One caller's session, over a pair of streams."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TextIO, cast

import anyio
from mcp.server.stdio import stdio_server

from bt_exec.adapters.mcp.serving.calls import Asker, Calls
from bt_exec.adapters.mcp.serving.protocol import cancelled_by, message_in, server_of
from bt_exec.kernel.build.program import Program

LOOK_SECONDS = 0.05
_CONNECTION = "stdio"


class Wire(NamedTuple):
    incoming: TextIO
    outgoing: TextIO


def take_the_standard_streams() -> Wire:
    """From now on, whatever else prints goes to stderr, and whatever else reads gets nothing.

    The library does this only while it serves, but an application is loaded before that.
    """
    wire = Wire(
        os.fdopen(os.dup(0), encoding="utf-8", errors="replace", closefd=False),
        os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n", closefd=False),
    )
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


async def serve(
    program: Program, calls: Calls, asker: Asker, wire: Wire, is_over: Callable[[], bool]
) -> None:
    """Until the client goes, or `is_over`. Neither withdraws a call or closes the session."""
    asker = replace(asker, connection=_CONNECTION)
    server = server_of(program, calls, lambda _: asker)
    lines = cast(Any, _lines(wire.incoming, calls, is_over))
    try:
        async with stdio_server(lines, anyio.wrap_file(wire.outgoing)) as (read, write):
            await server.run(read, write, server.create_initialization_options())
    except* (BrokenPipeError, anyio.BrokenResourceError):
        pass
    finally:
        await calls.drain()


async def _lines(incoming: TextIO, calls: Calls, is_over: Callable[[], bool]) -> AsyncIterator[str]:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

    def read() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                for line in incoming:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, "")

    def watch() -> None:
        if is_over():
            lines.put_nowait("")
        else:
            loop.call_later(LOOK_SECONDS, watch)

    # A daemon, since nothing can interrupt its read.
    threading.Thread(target=read, name="bt-exec stdin", daemon=True).start()
    watch()
    while line := await lines.get():
        if (request := cancelled_by(message_in(line))) is not None:
            calls.cancel(_CONNECTION, request)
        yield line
