"""Plan: a task graph that is proposed, checked, perhaps approved, and grafted (law 18)."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.errors import DefinitionError, describe, require
from bt_exec.model.reasoner import Note
from bt_exec.model.task_graph import Task, TaskGraph
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.unset import leave_out_defaults
from bt_exec.nodes.agents.ask import require_prompt
from bt_exec.nodes.agents.conversation import USUAL_ALLOWANCE, Conversation, Turn
from bt_exec.nodes.agents.plan_check import BadPlan, PlanCheck
from bt_exec.nodes.agents.tasks import Finished, PlannedAct, Tasks, plans_of
from bt_exec.nodes.agents.toolbox import Permission, Toolbox, for_the_reasoner, why_for_the_reasoner
from bt_exec.nodes.leaves.act import Act, Arguments, arguments_of
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Site

MOST_TASKS = 1_000

# Some servers enforce the answer's schema without showing it to the model.
_HOW_TO_PLAN = (
    "Plan with these tools. A task has an id, a tool and its arguments. Its inputs take further "
    "arguments from other tasks' results, as 'id', 'id.field' or 'id.field.0.field', and after "
    "lists other tasks to wait for."
)


def _adopt(plan: TaskGraph) -> None:
    """Does nothing. A plan is put to the gate as a call so that law 15 holds of its approval."""


ADOPT = Tool(_adopt, "adopt plan", effect="none", resend="idempotent", backoff=0)


class Plan(Conversation):
    """Runs the `bt.TaskGraph` that `planner` gives: a prompt about `case`, or a plain function.

    `tools`, `permission` and `asks` are as for an agent. With `approval`, a person sees each
    plan whole before any of it runs. The results go `into` the state, by task id, and then the
    subtree `review` runs. If a plan is wrong, or is rejected with a reason, or a task or the
    review fails, a prompt is told why and what is finished, up to `replans` times.
    """

    @dataclass
    class Memory(Conversation.Memory):
        plans: int = 0
        replans: int = 0
        is_grafted: bool = False
        is_adopted: bool = False
        was_rewound: bool = False

    def __init__(
        self,
        planner: Tool | Function,
        case: Arguments = None,
        *,
        tools: Iterable[Tool],
        permission: Permission = "read-only",
        asks: Approval | None = None,
        approval: Approval | None = None,
        review: Behaviour | None = None,
        replans: int = 2,
        max_tasks: int = 50,
        allowance: Allowance = USUAL_ALLOWANCE,
        into: str | None = None,
        name: str = "plan",
        version: int = 0,
    ) -> None:
        require(type(replans) is int and replans >= 0, name, "replans", replans, "Give 0 or more.")
        is_bounded = type(max_tasks) is int and 1 <= max_tasks <= MOST_TASKS
        require(is_bounded, name, "max_tasks", max_tasks, f"Give 1 to {MOST_TASKS:,}.")
        self._turn = Turn(planner, may_use_tools=False) if isinstance(planner, Tool) else None
        is_approval = isinstance(approval, Approval | None)
        require(is_approval, name, "approval", approval, "Give a bt.Approval.")
        if approval and approval.editable:
            raise DefinitionError(
                f"{name}: a plan is not edited. Put edits= on asks=, for its tasks."
            )
        adoption = Act(ADOPT, lambda: self._to_adopt(), approval=approval)
        self._adoption = adoption if approval else None
        self._review = review
        children = [child for child in (self._turn, self._adoption, review) if child is not None]
        super().__init__(name, children, Toolbox(name, tools, permission, asks), allowance, version)
        self._planner = planner
        self._given = case
        self._replans = replans if self._turn else 0
        self._max_tasks = max_tasks
        self._into = into

    def prepare(self, site: Site) -> None:
        self._results = Codec(site.state_field(self._into, dict), f"{site.path}: its results")
        if self._turn:
            require_prompt(prompt := self._turn.prompt, site)
            if not issubclass(prompt.result_type, TaskGraph):
                raise site.error(f"{prompt.name} must be declared with answers=bt.TaskGraph.")
            self.case = arguments_of(prompt, self._given, site)
        elif self._given is not None:
            raise site.error("a function finds its own case in its parameters. Give it none.")
        else:
            self.case = site.bind(self._planner)
        for child in self.children:
            if re.fullmatch(r"plan \d+", child.name):
                raise site.error(f"the name '{child.name}' is kept for a plan. Choose another.")
        if self._adoption:
            site.provide(ADOPT)
        self.toolbox.declare(site)
        authorities = (self.toolbox.authority(), *site.authorities)
        self._check = PlanCheck(site.unit.tools, authorities, self._max_tasks)

    def enclose(self, child: Site) -> None:
        super().enclose(child)
        if isinstance(child.node, Tasks):
            child.restrict(self.toolbox.authority())
            # Finished tasks stay the same calls as the conversation moves on.
            child.ignore_turns()

    def grow(self, data: dict[str, Any]) -> Behaviour:
        tools = self.site.unit.tools
        acts = []
        for task in map(Task.model_validate, data["tasks"]):
            if (tool := tools.get(task.tool)) is None:
                raise self.site.error(f"the tool {task.tool} is gone")
            acts.append(PlannedAct(task, tool, self.toolbox.approval_for(tool)))
        trace = int(hashlib.sha256(json.dumps(data).encode()).hexdigest()[:15], 16)
        return Tasks(f"plan {data['number']}", acts, trace)

    def update(self) -> Status:
        if reason := self.out_of_time():
            return self.fail(reason)
        if self.memory.was_rewound:
            self._replan_if_kept_work_was_undone()
        while True:
            status = self._carry_out() if self.memory.is_grafted else self._propose()
            if status is not None:
                return status

    def rewind(self) -> None:
        super().rewind()
        self.memory.was_rewound = True

    def _propose(self) -> Status | None:
        """Like the other stages, it returns None to say that the next one follows at once."""
        context, memory = self.context, self.memory
        if self._turn is None:
            given = self.case(context)
        else:
            if not memory.told:
                self.tell(Note(_HOW_TO_PLAN, [*map(_entry, self.site.tools)]))
            if (status := self.step(self._turn)) is not SUCCESS:
                return status
            given = self._turn.reply.result
        finished = Finished(self._plans())
        try:
            plan = _as_stored(given, self.toolbox.tools)
            tasks = self._check.ordered(plan, {id: act.task for id, (act, _) in finished.items()})
            self._refuse_repeats(tasks, finished)
        except (BadPlan, ValidationError, PydanticSerializationError) as error:
            context.record(self, "plan.rejected", reason=describe(error))
            return self._replan(f"the plan was rejected: {describe(error)}", given)
        if not tasks and (problem := context.stashed(self, "problem")):
            return self.fail(f"the planner has nothing more to try: {problem}")
        if self._turn:
            self.end_turn(self._turn)
        memory.plans += 1
        data = {"number": memory.plans, "tasks": [task.model_dump() for task in tasks]}
        context.stash(self, "why", plan.why)
        context.record(self, "plan.accepted", tasks=len(tasks), kept=[*finished], why=plan.why)
        context.subtrees.graft(self, data)
        memory.is_grafted, memory.is_adopted = True, not (self._adoption and tasks)
        return None

    def _carry_out(self) -> Status | None:
        context, memory, tasks = self.context, self.memory, self._plans()[-1]
        if self._adoption and not memory.is_adopted:
            if (status := self.step(self._adoption)) is not SUCCESS:
                call = context.calls.of(self._adoption)
                # With a reason the planner can do better. A bare no ends the work.
                if status is FAILURE and call and (call.note or call.refused_by == "repeat"):
                    return self._replan(call.reason, self._to_adopt())
                return status
            memory.is_adopted, memory.is_in_a_step = True, False
        status = self.run(tasks)
        if status is SUCCESS and self._into:
            context.store(self._into, self._results_so_far())
        if status is SUCCESS and self._review:
            status = self.step(self._review)
        if status is not FAILURE or memory.replans >= self._replans:
            return status
        if not context.subtrees.is_calm(self):
            # What is finished is known only when every call has settled.
            return RUNNING
        return self._replan(why_for_the_reasoner(tasks, context), self._to_adopt())

    def _results_so_far(self) -> Any:
        """A plain dict has no types to hide anything, and is often a later prompt's case."""
        calls = {id: call for id, (_, call) in Finished(self._plans()).items()}
        if "$defs" in self._results.schema and not is_the_first_edition():
            with suppress(ValidationError):
                return self._results.validate({id: call.result for id, call in calls.items()})
            return self._results.load(json.dumps({id: call.data() for id, call in calls.items()}))
        shown = {id: call.shown(filtered=False) for id, call in calls.items()}
        return self._results.load(json.dumps(shown))

    def _replan(self, reason: str, plan: Any) -> Status | None:
        if self.memory.replans >= self._replans:
            return self.fail(reason)
        assert self._turn is not None
        if not self.memory.is_grafted:
            self.end_turn(self._turn)
        self.memory.replans += 1
        self._ask_again(reason, plan)
        return None

    def _ask_again(self, reason: str, plan: TaskGraph) -> None:
        # As they were planned, since an input may hold what a tool's filter keeps from a model.
        finished = {
            id: act.task.model_dump(mode="json", include={"tool", "arguments", "inputs"})
            | {"result": for_the_reasoner(act, call, self.toolbox)}
            for id, (act, call) in Finished(self._plans()).items()
        }
        self.context.stash(self, "problem", reason)
        self.context.record(self, "plan.reopened", reason=reason, kept=[*finished])
        data = {"plan": plan.model_dump(mode="json"), "problem": reason, "finished": finished}
        text = "Plan what is left. Finished tasks stand, and new ones may use their results."
        self.tell(Note(text, data))
        self.memory.is_grafted = False

    def _replan_if_kept_work_was_undone(self) -> None:
        """The latest plan's own tasks just run again. An earlier one's are no longer in a plan."""
        self.memory.was_rewound = False
        earlier = self._plans()[: -1 if self.memory.is_grafted else None]
        calls = (self.context.calls.of(act) for tasks in earlier for act in tasks.acts.values())
        if any(call and call.is_undone for call in calls):
            self._ask_again("work that was finished has been undone", self._to_adopt())

    def _refuse_repeats(self, tasks: list[Task], finished: Finished) -> None:
        """Under a new id, an effect that stands would happen a second time."""
        for task in tasks if finished else ():
            tool, id = self.site.unit.tools[task.tool], None
            # A task whose inputs are still to come is checked when it has them.
            with suppress(BadPlan):
                id = finished.effect_like(tool, finished.arguments_of(task, tool))
            if id:
                raise BadPlan(f"task '{task.id}' repeats '{id}', which is finished")

    def _plans(self) -> list[Tasks]:
        return plans_of(self.children)

    def _to_adopt(self) -> TaskGraph:
        tasks = [act.task for act in self._plans()[-1].acts.values()]
        return TaskGraph(tasks=tasks, why=self.context.stashed(self, "why"))


def _as_stored(given: object, tools: Mapping[str, Tool]) -> TaskGraph:
    """In JSON's types, and without the fields that a subclass adds."""
    plan = TaskGraph.model_validate(given)
    stored = TaskGraph.model_validate_json(to_json(plan, include={*TaskGraph.model_fields}))
    for task, kept in [] if is_the_first_edition() else zip(plan.tasks, stored.tasks, strict=True):
        fields = tools[task.tool].arguments_type.model_fields if task.tool in tools else {}
        for name in kept.arguments.keys() & fields.keys():
            value, whole = task.arguments[name], kept.arguments[name]
            if (shorter := leave_out_defaults(value, deepcopy(whole))) != whole:
                with suppress(ValidationError):
                    if Codec(fields[name].annotation, name).parse(json.dumps(shorter)) == value:
                        kept.arguments[name] = shorter
    return stored


def _entry(tool: Tool) -> dict[str, Any]:
    return asdict(tool.spec) | {"returns": tool.result.outward_schema, "effect": tool.effect}
