"""Calls whose undo would never be made, because undoing belongs to a saga (law 11)."""

from collections.abc import Iterator

from bt_exec.analysis.checks.agents import open_to_outsiders
from bt_exec.analysis.checks.finding import Finding
from bt_exec.kernel.build.program import Program


def never_undone(program: Program) -> Iterator[Finding]:
    for tree in program.trees.values():
        for path, site in tree.sites.items():
            if site.tool and site.tool.undo and not (site.undoable or tree.is_response):
                message = (
                    f"no bt.Saga is above it, so {site.tool.undo.name} would not undo it "
                    "when a later step fails."
                )
                yield Finding("undo", path, message, "note")
    for site, _ in open_to_outsiders(program):
        if site.service and not site.undoable and (tools := [t.name for t in site.tools if t.undo]):
            message = (
                f"no bt.Saga is above it, so {', '.join(tools)} would not be undone when a "
                "session is given up. Give the gateway around=bt.Saga."
            )
            yield Finding("undo", site.path, message, "note")
