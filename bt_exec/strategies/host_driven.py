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
    terms = {"tools": tools, "permission": permission, "asks": asks, "idle": within, "name": name}
    return HostDriven(signal, match, into, max_steps, **terms)


class HostDriven(bt.Gateway):
    """A gateway that is its own session: it takes signals one by one, and reports in the state."""

    @dataclass
    class Memory(bt.Gateway.Memory):
        steps: int = 0
        next: int = 0
        """After an undo it goes through the steps again, and those that stand are not remade."""
        ending: str | None = None

    def __init__(
        self,
        signal: type[bt.Signal],
        match: Mapping[str, Function],
        into: str,
        most: int,
        **terms: Any,
    ) -> None:
        super().__init__(caller="the host", **terms)
        self._signal, self._functions, self._into, self._most = signal, dict(match), into, most

    @property
    def session(self) -> "HostDriven":
        return self

    @property
    def needs_closing(self) -> bool:
        return True

    def serve(self, site: bt.Site) -> None:
        site.state_field(self._into, dict)
        self._buffer = site.awaits(self._signal, [*self._functions])
        self._match = {field: site.bind(function) for field, function in self._functions.items()}

    def diagram_facts(self) -> dict[str, Any]:
        return {"family": "reasoner", "note": f"each step is a {self._signal.__name__}"}

    def rewind(self) -> None:
        super().rewind()
        self.memory.next = 0

    def settled(self, number: int, call: CallView) -> None:
        is_done = call.status is bt.Status.SUCCESS
        self._report(
            self._task(number), {"result": call.data()} if is_done else {"refusal": call.reason}
        )

    def take(self) -> Wanted | None:
        memory = self.memory
        while not memory.open and (memory.next < memory.steps or self._hear_a_step()):
            task, memory.next = self._task(memory.next), memory.next + 1
            if task.tool not in self.site.unit.tools:
                self._report(task, {"refusal": f"there is no tool named {task.tool}"})
            elif task.inputs or task.after:
                self._report(task, {"refusal": "a step can take no inputs, and wait for no task"})
            else:
                mark = hashlib.sha256(json.dumps(task.arguments).encode()).hexdigest()
                return Wanted(memory.next - 1, task.tool, mark)
        return None

    def arguments(self, number: int) -> str:
        return json.dumps(self._task(number).arguments)

    def failure(self) -> str | None:
        ending: str | None = self.memory.ending
        return ending

    def is_wanted(self, number: int) -> bool:
        return True

    def end(self) -> None:
        """The host's last word stands, even if the steps are made again."""

    def turn_away(self, numbers: Sequence[int], reason: str) -> None:
        """A step that was stopped goes on if the tree comes back."""

    def tell(self, news: str) -> None:
        """The host reads the state."""

    def _hear_a_step(self) -> bool:
        context, memory = self.context, self.memory
        values = {field: value(context) for field, value in self._match.items()}
        while memory.ending is None and (sent := context.take(self._buffer, values)):
            if (task := dict(sent)["task"]) is None:
                memory.ending = ""
            elif "result" in self._outcomes().get(task.id, ()):
                context.record(self, "step.ignored", task=task.id)
            elif memory.steps >= self._most:
                memory.ending = f"the host has sent more than {self._most} steps"
            else:
                context.stash(self, f"step {memory.steps}", task.model_dump(mode="json"))
                memory.steps, memory.silent_at = memory.steps + 1, None
                return True
        return False

    def _task(self, number: int) -> bt.Task:
        return bt.Task.model_validate(self.context.stashed(self, f"step {number}"))

    def _outcomes(self) -> dict[str, Any]:
        return dict(getattr(self.context.state, self._into) or {})

    def _report(self, task: bt.Task, outcome: dict[str, Any]) -> None:
        self.context.store(self._into, self._outcomes() | {task.id: outcome})
