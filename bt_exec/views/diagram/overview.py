"""A unit at a glance: which signals reach which trees and reflexes, and which tools those call."""

from collections import defaultdict
from dataclasses import dataclass, replace

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Tree
from bt_exec.model.binding import name_of
from bt_exec.model.clock import SECOND
from bt_exec.model.signal import Outcome, SessionOpened
from bt_exec.model.tool import Tool
from bt_exec.sdk.drawing import in_words, signal_name
from bt_exec.views.diagram import boxes, dot, labels, looks, mermaid, svg, terminal
from bt_exec.views.diagram.lettering import Cell, Row, fitted, label, written
from bt_exec.views.diagram.model import Box, Family, id_of
from bt_exec.views.diagram.picture import PNG_DPI, Picture
from bt_exec.views.diagram.rendering import render
from bt_exec.views.text import counted

MOST_TOOLS = 40
_WORLD, _OTHER_TOOLS = "world", "tools"
_RESTRAINTS = ("suspends", "aborts")
_UNSPOKEN = ("changes", "calls", "asks", "is watched by")


@dataclass(frozen=True)
class Link:
    tail: str
    verb: str
    head: str


class Overview(Picture):
    def __init__(self, program: Program) -> None:
        self._program = program
        self._boxes: dict[str, Box] = {}
        self._links: dict[Link, None] = {}
        self._scopes: dict[str, list[str]] = defaultdict(list)
        self._add_world()
        self._add_signals()
        self._add_tools()
        for name, reflex in program.unit.reflexes.items():
            closes = [f"closes {', '.join(reflex.closes)}"] if reflex.closes else []
            self._add(f"reflex/{name}", name, Family.REFLEX, *closes)
            self._link(_WORLD, "is watched by", f"reflex/{name}")
        for tree in program.trees.values():
            self._add_tree(tree)

    def __str__(self) -> str:
        lines, leaving = [f"unit {labels.safe(self._program.unit.name)}"], defaultdict(list)
        for link in self._links:
            leaving[link.tail].append(f"    {link.verb} {labels.safe(self._boxes[link.head].name)}")
        groups = {"signal": "signals", _WORLD: "world", "reflex": "reflexes", "tree": "trees"}
        for prefix, heading in (groups | {"tool": "tools"}).items():
            members = [box for path, box in self._boxes.items() if path.startswith(prefix)]
            lines += ["", heading] if members else []
            for box in members:
                lines += [f"  {terminal.described(box)}", *leaving[box.path]]
        return "\n".join(lines)

    def mermaid(self) -> str:
        chart = mermaid.Flowchart()
        for box in self._boxes.values():
            chart.add_box(box)
        for link in self._links:
            arrow = "-.->" if link.verb in _RESTRAINTS else "-->"
            chart.add_link(link.tail, link.head, arrow, link.verb)
        return str(chart)

    def svg(self) -> str:
        return svg.standalone(svg.tidied(self._source))

    def png(self) -> bytes:
        return render(fitted(self._source), "png", PNG_DPI)

    def dot(self) -> str:
        return self._source(written)

    def _source(self, cell: Cell) -> str:
        title = Row(labels.safe(self._program.unit.name), looks.TITLE_SIZE, looks.INK, is_bold=True)
        graph = dot.new_graph(layout="dot", rankdir="LR", nodesep="0.2", ranksep="0.35")
        graph.attr(newrank="true")
        graph.attr(
            label=label(cell, [title, replace(title, words="")]), labelloc="t", labeljust="l"
        )
        graph.node_attr.update(margin="0")
        graph.edge_attr.update(arrowsize="0.65", penwidth="1.2")
        for box in self._boxes.values():
            width, height = (f"{side / 72:.3f}" for side in labels.size_of(box))
            drawn = dot.drawn(box, looks.look_of(box), cell)
            graph.node(box.id, width=width, height=height, **drawn)
        for number, (scope, paths) in enumerate(self._scopes.items()):
            with graph.subgraph(name=f"cluster_{number}") as cluster:
                words = Row(labels.safe(f"scope {scope}"), looks.NOTE_SIZE, looks.FAINT_INK)
                cluster.attr(label=label(cell, [words]), style="filled,rounded")
                cluster.attr(fillcolor="#f8fafc", color="#cbd5e1")
                for path in paths:
                    cluster.node(id_of(path))
        for link in self._links:
            # A tree has many tools, and the lines to them need room to fan out.
            fans = {"headport": "w", "minlen": "2"} if link.head.startswith("tool") else {}
            graph.edge(id_of(link.tail), id_of(link.head), **fans, **_arrow(link.verb, cell))
        for rank, prefix in (("min", "signal"), ("max", "tool")):
            with graph.subgraph() as column:
                column.attr(rank=rank)
                for path in filter(lambda path: path.startswith(prefix), self._boxes):
                    column.node(id_of(path))
        return str(graph.source)

    def _add(self, path: str, name: str, family: Family, *notes: str) -> None:
        self._boxes[path] = Box(path, name, "", family, (family.value, *notes))

    def _link(self, tail: str, verb: str, head: str) -> None:
        if tail in self._boxes:
            self._links[Link(tail, verb, head)] = None

    def _add_world(self) -> None:
        unit = self._program.unit
        if fields := [*unit.world.model_fields]:
            rules = [rule.name for rule in unit.rules.values() if not rule.tools]
            notes = [counted(len(fields), "field"), *(f"invariant: {name}" for name in rules)]
            self._add(_WORLD, unit.world.__name__, Family.WORLD, *notes)

    def _add_signals(self) -> None:
        for kind, route in self._program.routes.items():
            if issubclass(route.signal, Outcome) and not (route.triggers or route.buffers):
                continue
            path, sources = f"signal/{kind}", route.signal.__signal_sources__
            note = "signal" + (f" from {' or '.join(sources)}" if sources else "")
            self._boxes[path] = Box(path, kind, "", Family.SIGNAL, (note,))
            if issubclass(route.signal, SessionOpened):
                self._boxes[path] = Box(path, "an agent outside", "", Family.AGENT)
            if route.reducers and _WORLD in self._boxes:
                self._link(path, "changes", _WORLD)

    def _add_tools(self) -> None:
        """Those that a node names come first. Of an agent's thousand, the rest share one box."""
        trees, tools = self._program.trees.values(), self._program.unit.tools.values()
        named = {site.tool.name for tree in trees for site in tree.sites.values() if site.tool}
        ranked = sorted(tools, key=lambda tool: tool.name not in named)
        room = MOST_TOOLS if len(ranked) <= MOST_TOOLS else min(len(named), MOST_TOOLS)
        for tool in ranked[:room]:
            self._boxes[f"tool/{tool.name}"] = self._tool(tool)
            if tool.scope:
                self._scopes[tool.scope].append(f"tool/{tool.name}")
        if rest := ranked[room:]:
            grave = sum(tool.effect == "irreversible" for tool in rest)
            notes = (boxes.some_of([t.name for t in rest], len(rest)), f"{grave:,} irreversible")
            name = counted(len(rest), "other tool")
            self._boxes[_OTHER_TOOLS] = Box(_OTHER_TOOLS, name, "", Family.CALL, notes)

    def _tool(self, tool: Tool) -> Box:
        row = {"path": f"tool/{tool.name}", "name": tool.name, "kind": "Tool"}
        box = boxes.box_of(row | sketch.of_tool(tool), [])
        contract = self._program.contracts[tool.name]
        notes = [*box.notes]
        for approval in box.children:
            notes += [f"{approval.name} {approval.notes[0]}", *approval.notes[1:]]
        notes += ["reasoner"] if tool.is_reasoner else []
        notes = notes or ["no effect" if tool.effect == "none" else tool.effect]
        for budget in tool.spends:
            notes.append(f"{budget.name}: {budget.limit:,} in {in_words(budget.window / SECOND)}")
        rules = [*contract.rules, *(tracker.declared.name for tracker in contract.properties)]
        notes += [f"rule: {boxes.some_of(rules, len(rules))}"] if rules else []
        return replace(box, notes=tuple(notes), children=())

    def _add_tree(self, tree: Tree) -> None:
        path, declared = f"{'reflex' if tree.is_response else 'tree'}/{tree.name}", tree.declaration
        if not tree.is_response:
            kind = "standing tree" if tree.is_standing else "tree"
            notes = [f"{kind} of {counted(len(tree.sites), 'node')}"]
            notes += [f"when {name_of(declared.when, 'its guard holds')}"] if declared.when else []
            self._boxes[path] = Box(path, tree.name, "", Family.TREE, tuple(notes))
        if declared.on:
            verb = "opens a session of" if tree.is_of_sessions else "starts"
            self._link(f"signal/{signal_name(declared.on)}", verb, path)
        for site, row in zip(
            tree.sites.values(), sketch.of_sites(tree.sites.values()), strict=True
        ):
            if "signal" in site.traits:
                self._link(f"signal/{site.traits['signal']}", "wakes", path)
            reflex = self._program.unit.reflexes.get(row["name"])
            if reflex and row.get("family") == "reflex":
                self._link(f"reflex/{reflex.name}", _RESTRAINTS[reflex.aborts], path)
            if site.tool:
                self._link_tool(path, "asks" if site.tool.is_reasoner else "calls", site.tool)
            for tool in sketch.tools_of(site):
                self._link_tool(path, "may call", tool)
            for role in dict.fromkeys([*_roles(row), *_roles_of_choices(site)]):
                self._add(f"tool//{role}", role, Family.PERSON)
                self._link(path, "asks", f"tool//{role}")

    def _link_tool(self, caller: str, verb: str, tool: Tool) -> None:
        """A node's own tool, such as a chat's summariser, is a detail of the tree."""
        for each, how in ((tool, verb), (tool.undo, "undoes with")):
            if each and each.name in self._program.unit.tools:
                path = f"tool/{each.name}"
                self._link(caller, how, path if path in self._boxes else _OTHER_TOOLS)


def _roles(row: sketch.Row) -> list[str]:
    """Who is asked a question or an approval at this node."""
    approval = row.get("approval")
    role = approval.get("role") if isinstance(approval, dict) else row.get("asks")
    return [role] if isinstance(role, str) else []


def _roles_of_choices(site: Site) -> list[str]:
    """Who is asked about its call, or about those that an agent may choose here."""
    tools = filter(None, (site.tool, *site.tools))
    own = (tool.approval.role for tool in tools if tool.approval and tool.grant is not True)
    return [*site.approvers.values(), *own]


def _arrow(verb: str, cell: Cell) -> dict[str, str]:
    restrains = verb in _RESTRAINTS
    colour = looks.LOOKS[Family.REFLEX].border if restrains else looks.LINE
    arrow = {"color": colour, "arrowhead": "tee" if restrains else "normal"}
    if verb in ("may call", "undoes with"):
        arrow["style"] = "dashed"
    if verb not in _UNSPOKEN:
        words = Row(verb, looks.NOTE_SIZE, colour if restrains else looks.FAINT_INK)
        arrow["label"] = label(cell, [words])
    return arrow
