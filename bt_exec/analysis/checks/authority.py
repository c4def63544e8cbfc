"""Irreversible tools that nothing authorises (law 14).

A node that calls one is a definition error already. These are the ones that build, and would be
refused on the day that they are needed.
"""

from collections.abc import Iterator

from bt_exec.analysis.checks.finding import Finding
from bt_exec.kernel.build.program import Program

_ADVICE = "Give it a grant= or an approval=, or declare a milder effect=."


def unauthorised(program: Program) -> Iterator[Finding]:
    tools = program.unit.tools.values()
    sites = [site for tree in program.trees.values() for site in tree.sites.values()]
    called = {tool for site in sites for tool in (site.tool, *site.tools)}
    for tool in tools:
        if tool.effect != "irreversible" or tool.grant or tool.approval:
            continue
        undone = [other.name for other in tools if other.undo is tool]
        if undone and tool.strict:
            problem = f"it is strict, so as the undo of {undone[0]} it would always be refused."
        elif not (undone or tool in called):
            problem = "no node asks approval for it, and it is no undo or reflex's response."
        else:
            continue
        message = f"it is irreversible, with neither grant nor approval: {problem} {_ADVICE}"
        yield Finding("authority", tool.where, message)
