"""The tools that an agent or a plan may use, and on what terms."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.model.authority import Approval, Authority, Effect
from bt_exec.model.errors import DefinitionError, describe, require
from bt_exec.model.file import apart_from_files
from bt_exec.model.gateway import Permission as Permission
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.bound_arguments import BoundArguments
from bt_exec.sdk import CallView, Context, Node, Site

LONGEST_SHOWN = 20_000


class Toolbox:
    def __init__(
        self,
        where: str,
        tools: Iterable[Tool],
        permission: Permission,
        asks: Approval | None,
        bind: Mapping[str, object] | None = None,
        keeps: Mapping[Tool, str] | None = None,
    ) -> None:
        listed = [*tools] if isinstance(tools, Iterable) else [None]
        are_tools = all(isinstance(tool, Tool) for tool in listed)
        require(are_tools, where, "tools", tools, "List the tools themselves.")
        modes = get_args(Permission)
        require(permission in modes, where, "permission", permission, f"Use one of {modes}.")
        require(isinstance(asks, Approval | None), where, "asks", asks, "Give a bt.Approval.")
        if (permission == "ask") != (asks is not None):
            raise DefinitionError(
                f"{where}: permission='ask' and asks=bt.Approval(role) go together. "
                "Give both, or neither."
            )
        self.tools = {tool.name: tool for tool in listed if tool}
        self.permission = permission
        self.asks = asks
        self.bound = BoundArguments(where, bind)
        is_right = keeps is None or (isinstance(keeps, Mapping) and all(k in listed for k in keeps))
        require(is_right, where, "keeps", keeps, "Map some of its tools to fields of the state.")
        self.keeps = {tool.name: field for tool, field in (keeps or {}).items()}

    def narrow_to(self, above: "Toolbox", site: Site) -> None:
        """A sub-agent can do no more than the agent that it works for."""
        if extra := sorted(self.tools.keys() - above.tools.keys()):
            raise site.error(f"the agent above it may not use {extra[0]}. List the tool there too.")
        order = get_args(Permission)
        if order.index(self.permission) > order.index(above.permission):
            raise site.error(
                f"the agent above it has only the permission '{above.permission}'. Give it no more."
            )
        if self.asks and above.asks and self.asks.role != above.asks.role:
            raise site.error(f"the agent above it asks '{above.asks.role}'. Ask the same role.")

    def declare(self, site: Site) -> None:
        """A reasoner is shown only the tools that every authority here lets through."""
        if self.asks:
            site.require(self.asks)
        for tool in self.tools.values():
            site.require(tool)
        for tool in self.within(self.authority(), *site.authorities):
            site.may_call(tool, self.approval_for(tool))
        for name, field in self.keeps.items():
            kind = self.tools[name].result_type
            site.state_field(field, kind if type(kind) is type(BaseModel) else None)
        site.facts["permission"] = self.permission

    def shown_arguments(self, call: CallView) -> Any:
        """Masked, and without those that are bound."""
        tool, given = self.tools.get(call.tool), call.summary()["arguments"]
        hidden = self.bound.fields_of(tool) if tool else {}
        return {name: value for name, value in given.items() if name not in hidden}

    def keep(self, call: CallView, context: Context) -> None:
        """The call is done."""
        if field := self.keeps.get(call.tool):
            context.store(field, call.result)

    def within(self, *authorities: Authority) -> list[Tool]:
        return [
            tool
            for tool in self.tools.values()
            if not any(each.objection(tool.name, tool.scope, tool.effect) for each in authorities)
        ]

    def authority(self, *more: Tool) -> Authority:
        up_to: Effect = "none" if self.permission == "read-only" else "irreversible"
        return Authority(tools=[*self.tools.values(), *more], up_to=up_to)

    def approval_for(self, tool: Tool) -> Approval | None:
        """The gate asks for it besides whatever the tool's own contract asks (law 14)."""
        return None if tool.effect == "none" else self.asks

    def diagram_facts(self) -> dict[str, str]:
        terms = {"asks": self.asks.role if self.asks else "", "binds": ", ".join(self.bound.given)}
        return {name: term for name, term in terms.items() if term}

    def terms(self) -> object:
        """For the definition's version."""
        return [*self.tools], self.permission, self.asks, self.bound.given, self.keeps


def for_the_reasoner(node: Node, call: CallView, toolbox: Toolbox) -> Any:
    """A done call's result, filtered by its tool and cut to size. The ledger keeps the whole."""
    try:
        result = call.shown()
    except Exception as error:
        node.context.record(node, "node.failed", error=describe(error))
        return "The call is done, but its result cannot be shown."
    if call.is_repaired or call.proposed is not None:
        result = {"note": call.note, "arguments": toolbox.shown_arguments(call), "result": result}
    elif call.note:
        result = {"note": call.note, "result": result}
    return cut_to_size(result)


def why_for_the_reasoner(failed: Behaviour, context: Context, why: str = "") -> str:
    """As the context's `why`, but never the text of an exception that a call has met."""
    call = context.calls.refusal(failed)
    return call.shown_reason if call and call.shown_reason != call.reason else why or context.why


def cut_to_size(result: Any, most_bytes: int | None = None) -> Any:
    """Files stay whole, since they do not reach a model as text."""
    files: list[dict[str, Any]] = []
    text = json.dumps(apart_from_files(result, files), ensure_ascii=False)
    if (short := cut_text(text, most_bytes)) is text:
        return result
    return [short, *files] if files else short


def cut_text(text: str, most_bytes: int | None = None) -> str:
    """To a number of bytes, or else to the most that a model is shown."""
    short = text[:LONGEST_SHOWN]
    if most_bytes is not None:
        short = text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
    if len(short) == len(text):
        return text
    return f"{short}... (cut: the whole has {len(text):,} characters)"
