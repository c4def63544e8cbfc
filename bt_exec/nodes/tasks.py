"""The subtree that a plan becomes: a call for each task, made once those before it are done."""

from collections.abc import Callable, Sequence

from py_trees.common import Status

from bt_exec.kernel.node import SUCCEEDED, Node
from bt_exec.kernel.site import Site
from bt_exec.model.authority import Approval
from bt_exec.model.task_graph import Task
from bt_exec.model.tool import Tool
from bt_exec.nodes.act import Act


class PlannedAct(Act):
    def __init__(
        self, task: Task, tool: Tool, arguments: Callable[[Task], object], approval: Approval | None
    ) -> None:
        super().__init__(tool, lambda: arguments(task), approval=approval, name=task.id)
        self.task = task

    def prepare(self, site: Site) -> None:
        super().prepare(site)
        site.facts["after"] = self.task.after


class Tasks(Node):
    """Its children come in an order in which none waits for a later one. A failure stops all."""

    fails_with_its_child = True
    is_concurrent = True

    def __init__(self, name: str, acts: Sequence[PlannedAct], trace: int) -> None:
        super().__init__(name, acts)
        self.acts = {act.name: act for act in acts}
        self._trace = trace

    def activation(self) -> int:
        """Another plan under the same name has other calls."""
        return self._trace

    def update(self) -> Status:
        for act in self.acts.values():
            is_ready = all(self.acts[name].stage == SUCCEEDED for name in act.task.after)
            if act.stage != SUCCEEDED and is_ready and self.run(act) is Status.FAILURE:
                return self.fail(f"task '{act.name}' failed: {self.context.why}")
        is_done = all(act.stage == SUCCEEDED for act in self.acts.values())
        return Status.SUCCESS if is_done else Status.RUNNING
