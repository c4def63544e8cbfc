"""What a diagram may show of a definition. A store keeps it, to draw its runs without the code.

A node says what it is in `diagram_facts()`, which needs no unit, or in `site.facts`.
"""

import json
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from py_trees import composites, decorators
from py_trees.behaviour import Behaviour

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import DEEPEST_TREE, Tree
from bt_exec.kernel.state import keys
from bt_exec.model.authority import Approval, Authority
from bt_exec.model.binding import name_of
from bt_exec.model.errors import DefinitionError, describe
from bt_exec.model.tool import Tool
from bt_exec.sdk.drawing import in_words, signal_name

Row = dict[str, Any]
MOST_TOOLS_NAMED = 20
RECHECKS = "rechecks from the first"


def of_program(program: Program) -> dict[str, Any]:
    return {"trees": {name: of_sites(tree.sites.values()) for name, tree in program.trees.items()}}


def of_sites(sites: Iterable[Site]) -> list[Row]:
    """A row a node, each before its children. Grafts are recorded in the same form."""
    return [_row(site.node, site.path, _calls_at(site) | site.facts) for site in sites]


def _calls_at(site: Site) -> Row:
    row = _calls(site.tool, site.approval, tools_of(site))
    if not site.undoable:
        # Only a saga makes an undo.
        row.pop("undo", None)
    return row


def of_subtree(root: Behaviour) -> list[Row]:
    """The same, of nodes that may be in no unit, and that nothing has checked."""
    return list(_walk(root, keys.part(str(root.name))))


def tools_of(holder: object) -> list[Tool]:
    """Those that an agent or a plan may choose from."""
    tools = getattr(holder, "tools", ())
    tools = tools.values() if isinstance(tools, dict) else tools
    return [t for t in tools if isinstance(t, Tool)] if isinstance(tools, Iterable) else []


def _terms(approval: Approval, tool: Tool) -> Row:
    edits = [name for name in approval.editable if name in tool.arguments_type.model_fields]
    after = in_words(timedelta(microseconds=approval.passing))
    terms = {
        "people": approval.people > 1 and approval.people,
        "edits": ", ".join(edits),
        "passes": approval.passes_to and f"{approval.passes_to} after {after}",
    }
    return {name: term for name, term in terms.items() if term}


def of_tool(tool: Tool, approval: Approval | None = None) -> Row:
    row: Row = {"family": "reasoner" if tool.is_reasoner else "call", "tool": tool.name}
    row |= {"effect": tool.effect} | ({"undo": tool.undo.name} if tool.undo else {})
    if needed := approval or tool.approval:
        is_spared = approval is None and bool(tool.grant)
        within = in_words(needed.within)
        row["approval"] = {"role": needed.role, "within": within, "unless granted": is_spared}
        joint = tool.approval.added_to([needed]) if tool.approval and not tool.grant else [needed]
        row["approval"] |= _terms(joint[0], tool)
        if tool.approval and tool.approval.role != needed.role and tool.grant is not True:
            people = f", {tool.approval.people} people" * (tool.approval.people > 1)
            spared = ", unless granted" if tool.grant else ""
            row["approval"]["then"] = tool.approval.role + people + spared
    return row


def start_of(tree: Tree) -> str:
    declared = tree.declaration
    if declared.on is None:
        return "starts with the unit"
    words, sources = f"starts on {signal_name(declared.on)}", declared.on.__signal_sources__
    words += f" from {' or '.join(sources)}" if sources else ""
    return words + (f", when {name_of(declared.when, 'its guard holds')}" if declared.when else "")


def _walk(node: Behaviour, path: str) -> Iterator[Row]:
    if path.count("/") >= DEEPEST_TREE:
        raise DefinitionError(f"the tree is more than {DEEPEST_TREE} nodes deep. Flatten it.")
    tool, approval = getattr(node, "tool", None), getattr(node, "approval", None)
    tool = tool if isinstance(tool, Tool) else None
    approval = approval if isinstance(approval, Approval) else None
    yield _row(node, path, _calls(tool, approval, tools_of(node)))
    taken = set()
    for position, child in enumerate(node.children, 1):
        name = keys.part(str(child.name))
        yield from _walk(child, f"{path}/{name}" + (f"%{position}" if name in taken else ""))
        taken.add(name)


def _row(node: Behaviour, path: str, facts: Row) -> Row:
    """A picture's fault must not stop a unit, so wrong facts become the node's note."""
    row = {"path": path, "name": str(node.name), "kind": type(node).__name__}
    try:
        own: Row = getattr(node, "diagram_facts", dict)()
        said = json.loads(json.dumps(_of_class(node) | facts | own, default=_plain))
    except Exception as error:
        said = {"note": f"its facts are wrong: {describe(error)}"}
    return row | {name: fact for name, fact in said.items() if name not in row}


def _plain(value: object) -> str:
    """Never a bare repr, whose address would differ in a replay."""
    return type(value).__name__ if type(value).__repr__ is object.__repr__ else str(value)


def _calls(tool: Tool | None, approval: Approval | None, tools: list[Tool]) -> Row:
    row = of_tool(tool, approval) if tool else {}
    if tools:
        gravest_first = sorted(tools, key=lambda each: each.effect != "irreversible")
        row["tools"] = {
            "names": [each.name for each in gravest_first[:MOST_TOOLS_NAMED]],
            "count": len(tools),
            "irreversible": sum(each.effect == "irreversible" for each in tools),
        }
    return row


def _of_class(node: Behaviour) -> Row:
    if isinstance(node, composites.Sequence):
        return {"family": "sequence", "note": "" if node.memory else RECHECKS}
    if isinstance(node, composites.Selector):
        return {"family": "selector", "note": "keeps to its choice" if node.memory else ""}
    if isinstance(node, composites.Parallel):
        return {"family": "parallel", "note": type(node.policy).__name__}
    if isinstance(node, decorators.Timeout):
        return {"note": f"within {in_words(node.duration)}"}
    if isinstance(authority := getattr(node, "authority", None), Authority):
        return {"note": _limits(authority)}
    return {}


def _limits(authority: Authority) -> str:
    limits = [f"up to {authority.up_to}"] if authority.up_to != "irreversible" else []
    for what, names in (("only", authority.tools), ("in", authority.scopes)):
        if names is not None:
            limits.append(f"{what} {', '.join(sorted(names)[:MOST_TOOLS_NAMED]) or 'nothing'}")
    return "; ".join(limits)
