"""Calls whose undo would never be made, because undoing belongs to a saga (law 11)."""

from collections.abc import Iterator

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
