"""The committed record of a unit's tool and prompt contracts. One file serves a folder's units."""

import inspect
import json
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.analysis.checks.agents import open_to_outsiders
from bt_exec.analysis.checks.schemas import readable_schema
from bt_exec.files import json_files
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.model.errors import Error, describe
from bt_exec.model.partials import underlying
from bt_exec.model.prompt import PromptContract
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.toolbox import Toolbox

FILE_NAME = "contracts.snapshot.json"
FORMAT = 1

Contracts = dict[str, dict[str, Any]]
"""The terms of each, under "tool NAME", "prompt NAME", "gateway PATH" or "chat PATH"."""


class _File(BaseModel, extra="forbid"):
    units: dict[str, Contracts]


def contracts_of(program: Program) -> Contracts:
    contracts = {}
    for name, tool in program.unit.tools.items():
        terms = _prompt(tool, tool.prompt) if tool.prompt else _tool(program.contracts[name])
        given = {term: value for term, value in terms.items() if value is not None}
        contracts[f"{'prompt' if tool.prompt else 'tool'} {name}"] = given
    for site, node in open_to_outsiders(program):
        contracts[f"{'gateway' if site.service else 'chat'} {site.path}"] = _offer(
            site, node.toolbox
        )
    same_as_read_back: Contracts = json.loads(json.dumps(dict(sorted(contracts.items()))))
    return same_as_read_back


def read(path: Path) -> dict[str, Contracts]:
    """The contracts of each unit: none if there is no such file."""
    if not os.path.lexists(path):
        return {}
    try:
        return _File.model_validate(json_files.read(path, FORMAT)).units
    except ValidationError as error:
        cause = describe(error)
        raise Error(f"it is no snapshot ({cause}). Delete it, and write it again.") from None


def write(path: Path, units: dict[str, Contracts]) -> None:
    content = {"format": FORMAT, "units": dict(sorted(units.items()))}
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode(errors="backslashreplace"))
        draft.replace(path)
    except OSError as error:
        raise Error(f"it cannot be written: {error.strerror}") from None


def _tool(contract: Contract) -> dict[str, Any]:
    tool, approval = contract.tool, contract.tool.approval
    is_function = inspect.isroutine(underlying(tool.function))
    described = tool.spec.description if is_function else tool.description
    checks = [*contract.rules, *(tracker.name for tracker in contract.properties)]
    checks += [budget.name for budget in contract.spends]
    return {
        "version": tool.version,
        "description": described.splitlines() or None,
        "effect": tool.effect,
        "resend": tool.resend,
        "scope": tool.scope,
        "grant": "conditional" if callable(tool.grant) else "always" if tool.grant else None,
        "approval": approval and approval.role,
        "approval needs": approval.people if approval and approval.people > 1 else None,
        "approval passes to": approval and approval.passes_to,
        "approval may change": sorted(approval.editable if approval else ()) or None,
        "undo": tool.undo and tool.undo.name,
        "strict": tool.strict or None,
        "repeats": tool.repeats or None,
        "checks": sorted(checks) or None,
        "arguments": readable_schema(tool.arguments_type),
        "result": readable_schema(tool.result_type),
    }


def _prompt(tool: Tool, prompt: PromptContract) -> dict[str, Any]:
    return {
        "version": prompt.version,
        "description": tool.description.splitlines() or None,
        "tier": prompt.tier if isinstance(prompt.tier, str) else None,
        "instructions": prompt.instructions.split("\n"),
        "takes": readable_schema(prompt.takes),
        "answers": readable_schema(prompt.answers),
    }


def _offer(site: Site, toolbox: Toolbox) -> dict[str, Any]:
    """What people and programs outside can have done, and on what terms."""
    return {
        "tools": sorted(tool.name for tool in site.tools),
        "permission": toolbox.permission,
        "asks": toolbox.asks and toolbox.asks.role,
        "bound": sorted(f"{t.name}.{n}" for t in site.tools for n in toolbox.bound.fields_of(t)),
    }
