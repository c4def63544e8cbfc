"""Host-driven: the host sends each next step as a signal, and a gateway checks it and runs it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import bt_exec as bt
from bt_exec.sdk import CallView, Wanted
from bt_exec.strategies._terms import Function, require_count


def host_driven(
    signal: type[bt.Signal],
    *,
    match: Mapping[str, Function],
    tools: Iterable[bt.Tool],
    into: str,
    permission: Literal["read-only", "ask", "act"] = "read-only",
    asks: bt.Approval | None = None,
    max_steps: int = 50,
    within: timedelta | float | str = timedelta(hours=1),
    name: str = "host-driven",
) -> bt.Behaviour:
    """Run the `task` of each `signal` that fits `match`, until one comes whose task is None.

    The dict `into` gets each task's result or refusal, by id. An id that is done is not run
    again. It fails if the host is silent for the time `within`, or goes past `max_steps`.
    """
    require_count(name, "max_steps", max_steps)
    if not isinstance(match, Mapping):
        raise bt.DefinitionError(f"{name}: match is {match!r}. Map fields to functions.")
    field = getattr(signal, "model_fields", {}).get("task")
    if field is None or field.annotation != bt.Task | None:
        raise bt.DefinitionError(f"{name}: give its signal the field 'task: bt.Task | None'.")
    step = NextStep(signal, match, into, max_steps)
    work = Step(step, tools=tools, permission=permission, asks=asks)
    a_step = bt.Steps(bt.Deadline(within, step), Report(step, work, into), name="step")
    return bt.Repeat(None, a_step, until=step.is_last, name=name)


class NextStep(bt.Node):
    """Waits for a task that is not done yet, and keeps it for this turn of the loop."""

    def __init__(
        self, signal: type[bt.Signal], match: Mapping[str, Function], into: str, most: int
    ) -> None:
        super().__init__("the host's next step")
        self._signal = signal
        self._functions = dict(match)
        self._into = into
        self._most = most

    def prepare(self, site: bt.Site) -> None:
        self._buffer = site.awaits(self._signal, [*self._functions])
        self._match = {field: site.bind(function) for field, function in self._functions.items()}

    def diagram_facts(self) -> dict[str, str]:
        return {"family": "wait", "note": self._signal.__name__}

    def update(self) -> bt.Status:
        context = self.context
        values = {field: value(context) for field, value in self._match.items()}
        while self.tasks() is None:
            sent: Any = context.take(self._buffer, values)
            if sent is None:
                return bt.Status.RUNNING
            if sent.task and "result" in self.outcomes().get(sent.task.id, ()):
                context.record(self, "step.ignored", task=sent.task.id)
            else:
                tasks = [sent.task.model_dump(mode="json")] if sent.task else []
                context.stash(self, "tasks", tasks)
        if self.tasks() and (self.site.turns[-1] or 0) >= self._most:
            return self.fail(f"the host has sent more than {self._most} steps")
        return bt.Status.SUCCESS

    def tasks(self) -> list[dict[str, Any]] | None:
        """One, or none if the host has finished. None until the host has said."""
        tasks: list[dict[str, Any]] | None = self.context.stashed(self, "tasks")
        return tasks

    def outcomes(self) -> dict[str, Any]:
        return dict(getattr(self.context.state, self._into) or {})

    def is_last(self) -> bool:
        return self.tasks() == []


class Step(bt.Gateway):
    """A gateway that is its own session, of one call. It stashes what came of that."""

    @dataclass
    class Memory(bt.Gateway.Memory):
        has_begun: bool = False

    def __init__(self, step: NextStep, **terms: Any) -> None:
        super().__init__(caller="the host", name="do", **terms)
        self._step = step

    @property
    def session(self) -> "Step":
        return self

    def serve(self, site: bt.Site) -> None:
        # Stored runs know this node by that kind, and another would park them.
        site.traits["kind"] = "Plan"

    def rewind(self) -> None:
        super().rewind()
        self.memory.has_begun = False

    def settled(self, number: int, call: CallView) -> None:
        if call.status is bt.Status.SUCCESS:
            outcome = {"result": call.shown(filtered=False)}
            if call.proposed is not None:
                outcome["arguments"] = self.toolbox.shown_arguments(call)
            self._report(
                outcome | ({"note": call.note} if call.note and not call.is_repaired else {})
            )
        else:
            self._report({"refusal": call.shown_reason})

    def take(self) -> Wanted | None:
        if self.memory.has_begun or not self._step.tasks():
            return None
        self.memory.has_begun, task = True, self._task
        if task.tool not in self.site.unit.tools:
            self._report({"refusal": f"there is no tool named {task.tool}"})
        elif task.inputs or task.after:
            self._report({"refusal": "a step can take no inputs, and wait for no task"})
        else:
            return Wanted(1, task.tool, hashlib.sha256(self.arguments(1).encode()).hexdigest())
        return None

    def arguments(self, number: int) -> str:
        return json.dumps(self._task.arguments)

    def is_wanted(self, number: int) -> bool:
        return True

    def failure(self) -> str:
        return ""

    def end(self) -> None:
        """The loop above says when the host has finished."""

    def turn_away(self, numbers: Sequence[int], reason: str) -> None:
        """A step that was stopped goes on if the tree comes back."""

    def tell(self, news: str) -> None:
        """The host reads the state."""

    @property
    def _task(self) -> bt.Task:
        [task] = self._step.tasks() or []
        return bt.Task.model_validate(task)

    def _report(self, outcome: dict[str, Any]) -> None:
        self.context.stash(self, "outcome", outcome)


class Report(bt.Node):
    """Adds what came of the step to the state. A refusal is news for the host, not a failure."""

    def __init__(self, step: NextStep, work: Step, into: str) -> None:
        super().__init__("report", [work])
        self._step, self._work, self._into = step, work, into

    def prepare(self, site: bt.Site) -> None:
        site.state_field(self._into, dict)

    def update(self) -> bt.Status:
        for task in self._step.tasks() or ():
            if (status := self.run(self._work)) is not bt.Status.SUCCESS:
                return status
            outcome = self.context.stashed(self._work, "outcome")
            self.context.store(self._into, self._step.outcomes() | {task["id"]: outcome})
        return bt.Status.SUCCESS
