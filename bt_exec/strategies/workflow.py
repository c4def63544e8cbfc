"""Workflow: the host fixes the steps and their order as a networkx graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bt_exec as bt

if TYPE_CHECKING:
    from networkx import DiGraph


def workflow(graph: "DiGraph[Any]", *, name: str = "workflow") -> bt.Behaviour:
    """Run each node's attribute `do`, a subtree or a tool, once its predecessors have succeeded.

    Steps that do not wait for each other run side by side. A failure stops the rest.
    """
    import networkx  # Slow to load, and no other strategy needs it.

    if not (isinstance(graph, networkx.DiGraph) and graph):
        raise bt.DefinitionError(f"{name}: give a networkx.DiGraph with at least one node.")
    if not networkx.is_directed_acyclic_graph(graph):
        cycle = [str(edge[0]) for edge in networkx.find_cycle(graph)]
        raise bt.DefinitionError(
            f"{name} has a cycle: {' -> '.join([*cycle, cycle[0]])}. Put a bt.Repeat in one step."
        )
    order = [*networkx.lexicographical_topological_sort(graph, key=str)]
    steps = [_step(name, str(node), graph.nodes[node].get("do")) for node in order]
    after = {str(node): sorted(map(str, graph.predecessors(node))) for node in order}
    return Workflow(name, steps, after)


def _step(where: str, name: str, do: object) -> bt.Behaviour:
    if isinstance(do, bt.Tool):
        return bt.Act(do, name=name)
    if not isinstance(do, bt.Behaviour):
        raise bt.DefinitionError(f"{where}: give the node '{name}' a subtree or a tool as do=.")
    return do if do.name == name else bt.Steps(do, name=name)


class Workflow(bt.Node):
    """Its children come in an order in which none waits for a later one."""

    fails_with_its_child = True
    is_concurrent = True

    @dataclass
    class Memory:
        done: tuple[str, ...] = ()

    def __init__(
        self, name: str, steps: Sequence[bt.Behaviour], after: Mapping[str, list[str]]
    ) -> None:
        super().__init__(name, steps)
        self._after = after

    def enclose(self, child: bt.Site) -> None:
        # A trait too, so that a run is parked if a step that it has reached gains an edge.
        child.facts["after"] = child.traits["predecessors"] = self._after[child.node.name]

    def diagram_facts(self) -> dict[str, str]:
        return {"family": "parallel"}

    def update(self) -> bt.Status:
        memory = self.memory
        if self.status is not bt.Status.RUNNING:
            # After a stop or an undo each step is asked again, and gives its result if it stands.
            memory.done = ()
        done = set(memory.done)
        for step in self.children:
            if step.name in done or not done.issuperset(self._after[step.name]):
                continue
            if self.run(step) is bt.Status.FAILURE:
                return self.fail(f"step '{step.name}' failed: {self.context.why}")
            if step.status is bt.Status.SUCCESS:
                memory.done += (step.name,)
                done.add(step.name)
        return bt.Status.SUCCESS if len(memory.done) == len(self.children) else bt.Status.RUNNING
