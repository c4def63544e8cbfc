"""Finds the exceptions of the application's functions, which the kernel contains (law 6).

Some have a kind of entry to themselves. The others are the reason of a refusal or an ending.
"""

import re
from types import SimpleNamespace

from bt_exec.analysis.verifier.truth import Truth
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state.truth import truth as is_so
from bt_exec.kernel.state.world import World
from bt_exec.ledger.events import AttemptEnded, Entry
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import describe
from bt_exec.model.tool import Tool

_OWN_KINDS = frozenset(
    {"node.failed", "signal.kept", "reflex.failed", "dwell.failed", "property.failed"}
)
_PLACES = ("node", "reflex", "switch", "property")
_WITH_A_REASON = {
    "call.refused": "by",
    "call.unknown": "tool",
    "reasoner.rejected": "tool",
    "run.ended": "",
    "run.escalated": "node",
    "simplex.switched": "property",
    "simplex.shadowed": "property",
}
"""The kinds whose reason may be an exception, and the field that says where."""
_AS_A_REASON = re.compile(
    r"(?:(?:it|its trigger|verifying its result) raised |its grant failed: "
    r"|it returned .*, not (?:True or False|a bt\.Breach)|it could not be checked: "
    r"|\S+ could not be undone: |only reducers change the world)"
)


def told_in(entry: Entry) -> str | None:
    """Where and what, if this entry tells of an exception."""
    data = entry.data
    if entry.kind in _OWN_KINDS:
        place, what = next((data[name] for name in _PLACES if name in data), ""), data["error"]
    elif entry.kind in _WITH_A_REASON:
        place = data.get(_WITH_A_REASON[entry.kind], "")
        what = str(data["reason"]).removeprefix(f"{place}: ")
        if not _AS_A_REASON.match(what):
            return None
    else:
        return None
    return f"{place}: {what}".removeprefix(": ")


def in_the_arguments(program: Program, path: str, refusal: Entry) -> str | None:
    """A value out of range is the gate's to refuse, as is whatever a reasoner proposes."""
    data = refusal.data
    is_incomplete = data["by"] == "schema" and "Field required" in data["reason"]
    if is_incomplete and any(path in tree.sites for tree in program.trees.values()):
        return f"the arguments of {path}: {data['reason']}"
    return None


def in_the_grant(truth: Truth, tool: str, text: str) -> str | None:
    """The ledger is silent on this if the call goes to an approver instead."""
    contract, world = truth.program.contracts[tool], World(truth.program.world, truth.view)
    if contract.grant is None:
        return None
    arguments = contract.tool.arguments.load(text)
    try:
        given = SimpleNamespace(arguments=arguments, world=world.model, now=to_datetime(truth.now))
        is_so(contract.grant(given))
    except Exception as error:
        return f"the grant of {tool}: {describe(error)}"
    return None


def in_the_stand_in(tool: Tool, report: AttemptEnded) -> str | None:
    """Of an attempt that was to end done. Left in doubt, it would hide all that comes after."""
    if report.ending == "unknown":
        return f"the stand-in of {tool.name}: {report.reason}"
    if report.ending == "done" and not tool.prompt:
        try:
            tool.result.load(report.result)
        except ValueError as error:
            return f"the result given for {tool.name}: {describe(error)}"
    return None
