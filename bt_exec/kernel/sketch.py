"""What a store keeps of a definition, so that its runs can be drawn without the code."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bt_exec.kernel.site import Site

if TYPE_CHECKING:
    from bt_exec.kernel.program import Program


def of_program(program: "Program") -> dict[str, Any]:
    return {"trees": {name: of_sites(tree.sites.values()) for name, tree in program.trees.items()}}


def of_sites(sites: Iterable[Site]) -> list[dict[str, Any]]:
    """A row a node, each before its children. Grafts are recorded in the same form."""
    return [
        {"path": site.path, "name": site.node.name, "kind": site.traits["kind"], **site.facts}
        for site in sites
    ]
