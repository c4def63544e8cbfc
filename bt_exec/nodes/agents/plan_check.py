"""Whether a proposed task graph can run, and if not, why, in words that a planner can act on."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from bt_exec.model.authority import Authority
from bt_exec.model.errors import Error, brief
from bt_exec.model.task_graph import Task, TaskGraph
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import holds_nan
from bt_exec.nodes.agents.plan_inputs import source_of, types_at

MOST_PROBLEMS = 5


class BadPlan(Error):
    pass


class PlanCheck:
    def __init__(
        self, tools: Mapping[str, Tool], authorities: tuple[Authority, ...], max_tasks: int
    ) -> None:
        # Slow to load, so not with bt_exec itself, and not first in the middle of a step.
        import networkx

        self._networkx = networkx
        self._tools = tools
        self._authorities = authorities
        self._max_tasks = max_tasks

    def ordered(self, plan: TaskGraph, finished: Mapping[str, Task]) -> list[Task]:
        """The tasks still to do, each after those that it waits for. Raises BadPlan."""
        if len(plan.tasks) > self._max_tasks:
            raise BadPlan(f"it has {len(plan.tasks)} tasks, and the most is {self._max_tasks}")
        known = {**{task.id: task for task in plan.tasks}, **finished}
        problems = [*_repeats(plan, finished)]
        new = {task.id: task for task in plan.tasks if task.id not in finished}
        graph: Any = self._networkx.DiGraph()
        graph.add_nodes_from(new)
        for task in new.values():
            needs = [*task.after, *(source_of(each, known)[0] for each in task.inputs.values())]
            graph.add_edges_from((need, task.id) for need in needs if need in new)
            found = [f"it waits for '{n}', which is no task" for n in needs if n not in known]
            found = found or [*self._problems(task, known)]
            problems += [f"task '{task.id}': {problem}" for problem in found]
        if not self._networkx.is_directed_acyclic_graph(graph):
            cycle = [edge[0] for edge in self._networkx.find_cycle(graph)]
            problems.insert(0, f"it has a cycle: {' -> '.join([*cycle, cycle[0]])}")
        if problems:
            raise BadPlan(brief("; ".join(problems[:MOST_PROBLEMS]), 1_000))
        places = {id: place for place, id in enumerate(new)}
        order = self._networkx.lexicographical_topological_sort(graph, key=places.get)
        return [new[id].model_copy(update={"after": [*graph.predecessors(id)]}) for id in order]

    def _problems(self, task: Task, known: Mapping[str, Task]) -> Iterator[str]:
        if (tool := self._tools.get(task.tool)) is None:
            yield f"there is no tool named {task.tool}"
            return
        for authority in self._authorities:
            if objection := authority.objection(tool.name, tool.scope, tool.effect):
                yield objection
                return
        for name, reference in task.inputs.items():
            source, path = source_of(reference, known)
            giver = self._tools.get(known[source].tool)
            if name in task.arguments:
                yield f"'{name}' is both an argument and an input"
            elif not types_at([name], tool.arguments.schema):
                yield f"{tool.name} takes no '{name}'"
            elif giver and (problem := _mismatch(tool, name, giver, path)):
                yield problem
        try:
            if holds_nan(tool.arguments.parse(to_json(task.arguments).decode())):
                yield "its arguments hold NaN"
        except ValidationError as error:
            to_come = {("missing", (name,)) for name in task.inputs}
            for each in error.errors(include_url=False):
                if (each["type"], each["loc"]) not in to_come:
                    yield f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}"


def _repeats(plan: TaskGraph, finished: Mapping[str, Task]) -> Iterator[str]:
    def work(task: Task) -> object:
        return task.tool, task.arguments, task.inputs

    seen: set[str] = set()
    for task in plan.tasks:
        if task.id in seen:
            yield f"two tasks have the id '{task.id}'"
        elif task.id in finished and work(task) != work(finished[task.id]):
            yield f"task '{task.id}' is finished, and cannot change. Give new work a new id"
        seen.add(task.id)


def _mismatch(taker: Tool, name: str, giver: Tool, path: list[str]) -> str | None:
    """By JSON's types only. The gate checks the value itself when the task's turn comes."""
    if not (given := types_at(path, giver.result.outward_schema)):
        return f"the result of {giver.name} has no field '{'.'.join(path)}'"
    taken = types_at([name], taker.arguments.schema)
    taken |= {"integer"} if "number" in taken else set()
    if "any" in given | taken or given & taken:
        return None
    return f"'{name}' must be {' or '.join(sorted(taken))}, not {' or '.join(sorted(given))}"
