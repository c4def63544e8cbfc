"""Imports an MCP server's tools. Their contracts are the application's word, never the server's."""

import atexit
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from bt_exec.adapters.addresses import require_url
from bt_exec.adapters.mcp.result import McpResult
from bt_exec.model.authority import Approval
from bt_exec.model.call import Call, Refused
from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.model.errors import DefinitionError, Error, brief, needs_extra, require
from bt_exec.model.tool import Terms, Tool
from bt_exec.model.unit import Unit

if TYPE_CHECKING:
    from mcp import types

StrPath = str | os.PathLike[str]

_OUTPUT_SCHEMAS = WeakKeyDictionary[Tool, dict[str, Any]]()


class McpServer:
    """The server that `target` starts, as a list of words, or the one at that URL.

    It is started at once, to list its tools, and again if it dies. It runs in `cwd`, with `env`
    and a few basic variables such as PATH. A URL gets `token` as its bearer token.
    It is closed by `close`, at the end of a `with` block, or when the program exits.
    """

    def __init__(
        self,
        target: Sequence[StrPath] | str,
        *,
        env: Mapping[str, str] | None = None,
        cwd: StrPath = ".",
        token: str | None = None,
        start_within: Duration = 60,
    ) -> None:
        within = positive_span(start_within, "McpServer: start_within") / SECOND
        self._label = _label(target)
        if not all(isinstance(text, str) for pair in (env or {}).items() for text in pair):
            raise DefinitionError("McpServer: give the names and values of env as text.")
        is_url = isinstance(target, str)
        if (env and is_url) or (token and not is_url):
            raise DefinitionError("McpServer: env goes with a command, and token with a URL.")
        with needs_extra("agents"):
            from bt_exec.adapters.mcp.connection import Connection
            from bt_exec.adapters.mcp.session import Process, Remote

        place = (
            Remote(target, token)
            if isinstance(target, str)
            else Process([*map(str, target)], {**(env or {})}, str(Path(cwd).absolute()))
        )
        self._connection = Connection(place, self._label)
        atexit.register(self.close)
        try:
            self._offered = self._connection.listing(within)
        except Refused as refusal:
            self.close()
            raise DefinitionError(f"{refusal}.") from None
        self._declared: set[tuple[Unit, str]] = set()

    def __repr__(self) -> str:
        return f"<MCP server {self._label}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._connection.close()

    def tool(
        self,
        unit: Unit,
        offered_as: str,
        /,
        *,
        key_argument: str | None = None,
        refuses: Callable[[str], bool] | None = None,
        **terms: Unpack[Terms],
    ) -> Tool:
        """Declare one of its tools on `unit`, with the `terms` and defaults of `Unit.tool`.

        The call's idempotency key goes in `key_argument`. An error from the server leaves the
        outcome unknown, unless `refuses` finds from its text that nothing happened.
        """
        where = f"tool {terms.get('name', offered_as)}"
        if (offer := self._offered.get(offered_as)) is None:
            names = brief(", ".join(self._offered)) or "none"
            raise DefinitionError(f"{where}: {self._label} has no '{offered_as}'. It has: {names}.")
        require(refuses is None or callable(refuses), where, "refuses", refuses, "Give a function.")
        taken = [*offer.input_schema.get("properties", ())]
        is_taken = key_argument is None or key_argument in taken
        require(is_taken, where, "key_argument", key_argument, f"Name one of {taken}.")
        if terms.get("resend") == "same-key" and key_argument is None:
            raise DefinitionError(
                f"{where}: resend='same-key' is safe only if the server gets the key. "
                "Name the argument that takes it, in key_argument=."
            )
        usual: Terms = {"name": offered_as, "description": offer.description or "", "shows": _shown}
        tool = self._declare(unit, offer, key_argument, refuses, usual | terms)
        self._declared.add((unit, offered_as))
        if tool.shows is _shown and (schema := offer.output_schema or {}).get("type") == "object":
            _OUTPUT_SCHEMAS[tool] = schema
        return tool

    def tools(
        self,
        unit: Unit,
        /,
        *,
        prefix: str = "",
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> list[Tool]:
        """Declare the tools that `tool` has not: each irreversible, never resent, not granted."""
        terms: Any = {"scope": scope, "approval": approval}
        rest = [name for name in self._offered if (unit, name) not in self._declared]
        return [self.tool(unit, name, name=prefix + name, **terms) for name in rest]

    def _declare(
        self,
        unit: Unit,
        offer: "types.Tool",
        key_argument: str | None,
        refuses: Callable[[str], bool] | None,
        terms: Terms,
    ) -> Tool:
        from bt_exec.adapters.mcp.arguments import arguments_model, as_sent
        from bt_exec.adapters.mcp.exchange import ToolFailed

        async def send(arguments: Any, call: Call) -> McpResult:
            key = {key_argument: call.key} if key_argument else {}
            timeout = tool.timeout_span / SECOND
            try:
                return await self._connection.call(offer, as_sent(arguments) | key, timeout)
            except ToolFailed as failure:
                text = str(failure)
            is_refusal = refuses(text) is True if refuses else tool.effect == "none"
            raise Refused(text) if is_refusal else Error(text)

        model = arguments_model(terms["name"], offer.input_schema, key_argument)
        send.__annotations__["arguments"] = model
        tool = unit.tool(send, **terms)
        return tool


def output_schema_of(tool: Tool) -> dict[str, Any] | None:
    """That of an imported tool, if an agent is shown its data as the server gave it."""
    return _OUTPUT_SCHEMAS.get(tool)


def _shown(result: McpResult) -> Any:
    """The text most often repeats the data."""
    return result.text if result.data is None else result.data


def _label(target: Sequence[StrPath] | str) -> str:
    """For errors and the ledger, so without the options or query, which may hold a secret."""
    if isinstance(target, str) and "://" in target:
        require_url(target, "McpServer: its target")
        return f"at {urlsplit(target).netloc.rpartition('@')[2]}"
    words = [*target] if isinstance(target, list | tuple) else []
    if not (words and all(isinstance(word, str | os.PathLike) for word in words)):
        raise DefinitionError(
            "McpServer: give a URL, or a command as a list of words: ['python', 'server.py']."
        )
    scripts = [word for word in map(str, words[1:2]) if word.endswith((".py", ".js"))]
    return "'" + " ".join(Path(word).name for word in [words[0], *scripts]) + "'"
