"""Answers MCP's two methods for tools, on any transport and in each version of the protocol."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError
from pydantic_core import from_json

from bt_exec.adapters.mcp.serving.calls import Address, Asker, Calls
from bt_exec.adapters.mcp.serving.tools import Ending, ending_of, listing, result_of
from bt_exec.kernel.build.program import Program
from bt_exec.model.errors import describe
from bt_exec.query.tickets import Progress

Context = ServerRequestContext[Any, Any]

_INSTRUCTIONS = (
    "Each call of these tools is checked before it is made. One that is refused did not happen: "
    "read the reason. One that is pending may still happen: call it again with the same arguments "
    "for its outcome, which does not make it twice, and do not try to get the same effect in "
    "another way."
)


def server_of(program: Program, calls: Calls, asker_of: Callable[[Context], Asker]) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listing(calls.line(asker_of(context).address)))

    async def call_tool(
        context: Context, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        async def report(seconds: float, reason: str) -> None:
            await context.session.report_progress(seconds, message=reason)

        asker, arguments = asker_of(context), asked.arguments or {}
        line = calls.line(asker.address)
        if asked.name == ending_of(line):
            return result_of(await _end(calls, asker.address, arguments), None)
        progress = await calls.make(asker, context.request_id, asked.name, arguments, report)
        return result_of(progress, line.tools.get(asked.name))

    return Server(
        program.unit.name,
        version=program.version,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def message_in(text: str | bytes) -> dict[str, Any]:
    """Empty if it is none, which is for the library to refuse."""
    with suppress(ValueError):
        if isinstance(message := from_json(text), dict):
            return message
    return {}


def cancelled_by(message: dict[str, Any]) -> str | int | None:
    """The id of the request that it cancels, if it is a cancel."""
    match message:
        case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as id}}:
            return id
    return None


async def _end(calls: Calls, address: Address, arguments: dict[str, Any]) -> Progress:
    try:
        ending = Ending.model_validate(arguments)
    except ValidationError as error:
        return Progress("refused", f"its arguments do not fit: {describe(error)}")
    how = "finished" if ending.finished else "given up"
    return replace(await calls.end(address, ending.failure), data=f"The session is {how}.")
