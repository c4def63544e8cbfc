"""Irreversible tools that nothing authorises (law 14).

A node that calls one is a definition error already. These are the ones that build, and would be
refused on the day that they are needed.
"""

from collections.abc import Iterator

from bt_exec.analysis.checks.finding import Finding
from bt_exec.kernel.build.program import Program

_ADVICE = "Give it a grant= or an approval=, or declare a milder effect=."


def _too_few_people(program: Program) -> Iterator[Finding]:
    """A note, since an admin may give a role to more people than the code does."""
    sites = [site for tree in program.trees.values() for site in tree.sites.values()]
    asked = [(tool.where, tool.approval) for tool in program.unit.tools.values()]
    for site in sites:
        toolbox = getattr(site.node, "toolbox", None)
        asked.append((site.path, site.approval or getattr(toolbox, "asks", None)))
    for where, approval in asked:
        if approval and approval.people > 1:
            roles = filter(None, (approval.role, approval.passes_to))
            holders = {name for role in roles for name in program.unit.roles[role]}
            if len(holders) < approval.people:
                need = f"its approval needs {approval.people} people of {approval.role}"
                yield Finding(
                    "authority", where, f"{need}, and the code names {len(holders)}.", "note"
                )


def unauthorised(program: Program) -> Iterator[Finding]:
    yield from _too_few_people(program)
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
