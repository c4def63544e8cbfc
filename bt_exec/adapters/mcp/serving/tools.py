"""A gateway's tools and their outcomes, as MCP words them.

Only a call that is done gives a result that is no error. So a program cannot take a pending call
for a finished one, and a client that checks an output schema has nothing to check.
"""

from typing import Any

from mcp import types
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from bt_exec.adapters.mcp.patterns import validators_for
from bt_exec.adapters.mcp.server import output_schema_of
from bt_exec.drivers.sessions import ASK_AGAIN, Line
from bt_exec.model.reasoner import ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.query.tickets import Progress

META = "bt-exec/call"
NOTE = "gateway_note"

_JOINED = "This is the outcome of your earlier call with the same arguments. It was not made again."
_MISFIT = "The call is done, so do not make it again. Its result does not fit its output schema."
_ENDING = (
    "End your session, as your last call. Until you say that the work is finished, it may be "
    "undone or taken over. If you cannot finish it, give it up."
)


class Ending(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    finished: bool = Field(description="True if the work is finished, or false to give it up.")
    reason: str = Field("", description="Why you give it up.")

    @property
    def failure(self) -> str:
        return "" if self.finished else f"its caller gave it up: {self.reason or 'no reason given'}"


def ending_of(line: Line) -> str | None:
    """The name of the tool that ends the session, if it has one."""
    name = "end_session"
    while name in line.tools:
        name += "_"
    return name if line.service.needs_closing else None


def listing(line: Line) -> list[types.Tool]:
    tools = [_offer(spec, line.tools[name]) for name, spec in line.service.specs.items()]
    if name := ending_of(line):
        hints = types.ToolAnnotations(read_only_hint=False, destructive_hint=True)
        schema = Ending.model_json_schema()
        tools += [
            types.Tool(name=name, description=_ENDING, input_schema=schema, annotations=hints)
        ]
    return tools


def result_of(progress: Progress, tool: Tool | None) -> types.CallToolResult:
    meta = {"status": progress.status, "joined": progress.has_joined}
    reason, data = progress.reason.removesuffix("."), progress.data
    if progress.status == "pending":
        return _result(meta, [f"Pending: {reason}. {ASK_AGAIN}"], is_error=True)
    notes = [_JOINED] if progress.has_joined else []
    if progress.status == "refused":
        return _result(meta, [f"Refused: {reason}.", *notes], is_error=True)
    if progress.instead is not None:
        meta["arguments"] = progress.instead
        notes.append(f"{progress.note.removesuffix('.')}: {_text(progress.instead)}")
    elif progress.note:
        notes.append(progress.note)
    texts = ["Done." if data is None else _text(data), *notes]
    structured = data if isinstance(data, dict) else {"result": data}
    schema = tool and output_schema_of(tool)
    if not schema and isinstance(data, str | None):
        return _result(meta, texts)
    # Many clients show a model only the structured content.
    noted = [{NOTE: " ".join(notes)} | structured] if notes else []
    fits = validators_for(schema)(schema).is_valid if schema else lambda _: True
    for content in filter(fits, [*noted, structured]):
        return _result(meta, texts, structured_content=content)
    return _result(meta, [_MISFIT, *texts], is_error=True)


def _offer(spec: ToolSpec, tool: Tool) -> types.Tool:
    """A repeat of an irreversible call joins it only for a time, so that is not idempotent."""
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "none",
        destructive_hint=tool.effect == "irreversible",
        idempotent_hint=tool.effect == "none" or tool.is_harmless_to_repeat,
    )
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.schema | {"type": "object"},
        output_schema=output_schema_of(tool),
        annotations=hints,
    )


def _result(meta: dict[str, Any], texts: list[str], **members: Any) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in texts]
    return types.CallToolResult(content=content, _meta={META: meta}, **members)


def _text(data: Any) -> str:
    return data if isinstance(data, str) else to_json(data).decode()
