"""The children of a WaitForJob: its feedback, the update of its goal, and its cancel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from py_trees.common import Status

from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.nodes.leaves.job import Job
from bt_exec.sdk import (
    FAILURE,
    RUNNING,
    SUCCESS,
    CallView,
    Facts,
    Node,
    Site,
    in_words,
    signal_name,
)


class JobFeedback(Node):
    """Keeps the job's newest feedback in a field of the state."""

    def __init__(self, job: Job, signal: type[Signal], into: str) -> None:
        super().__init__("feedback")
        self._job, self._signal, self._into = job, signal, into

    def prepare(self, site: Site) -> None:
        self.mailbox = site.awaits(self._signal, self._job.fields)
        state: Any = next((offer.kind for offer in site.offers if offer.name == "state"), None)
        field = state.model_fields.get(self._into) if state else None
        if field is None or field.is_required():
            raise site.error(
                f"feedback_into='{self._into}' names no field that has a default. Declare "
                f"{self._into}: {self._signal.__name__} | None = None in the tree's state."
            )
        site.state_field(self._into, self._signal)
        self._default: Callable[[], object] = lambda: field.get_default(call_default_factory=True)

    def diagram_facts(self) -> Facts:
        return {"family": "wait", "note": f"{signal_name(self._signal)}, into {self._into}"}

    def update(self) -> Status:
        self.take()
        return RUNNING

    def take(self) -> None:
        if (newest := self._job.take_all(self.mailbox)) is not None:
            self.context.store(self._into, newest)

    def clear(self) -> None:
        self.context.store(self._into, self._default())


class JobUpdate(Node):
    """One call that gives the job its newest goal. The job begins it anew for each."""

    def __init__(
        self, job: Job, tool: Tool, given: Function | None, approval: Approval | None, again: bool
    ) -> None:
        super().__init__("update")
        self.tool, self.approval = tool, approval
        self._job, self._given, self._again = job, given, again

    def prepare(self, site: Site) -> None:
        site.calls(self.tool, self.approval, again=self._again, perishes=False)
        self._arguments = self._job.arguments_for(site, self._given, self._job.goal)
        goal = self._job.start.arguments_type.model_fields.keys()
        if self._given is None and goal.isdisjoint(self.tool.arguments_type.model_fields):
            raise site.error(
                f"{self.tool.name} takes no argument of {self._job.start.name}, so it would not "
                "get the goal. Give update_with=, a function of result and arguments."
            )

    def diagram_facts(self) -> Facts:
        return {"note": "when the goal changes"}

    def update(self) -> Status:
        call = self.context.calls.make(self, self._arguments)
        return self.fail(call.reason) if call.status is FAILURE else call.status


class JobCancel(Node):
    """Cancels the job if it has begun, and waits for its end.

    Only the kernel ticks it, as it unwinds. So the tree may come back to the job meanwhile, and
    stop it again, without disturbing the cancel.
    """

    @dataclass
    class Memory:
        ending: str = ""
        due: int | None = None
        """Set once the cancel is asked for."""
        has_escalated: bool = False

    def __init__(
        self,
        job: Job,
        tool: Tool,
        given: Function | None,
        within: int,
        feedback: JobFeedback | None,
        again: bool,
    ) -> None:
        super().__init__("cancel")
        self.tool = tool
        self._job, self._given, self._within = job, given, within
        self._feedback, self._again = feedback, again

    def prepare(self, site: Site) -> None:
        # No queue or closed scope may keep a job going, and its cancel commits no saga.
        site.is_a_clean_up, site.immediate, site.undoable = True, True, False
        site.calls(self.tool, again=self._again, perishes=False, takes_back=True)
        self._arguments = self._job.arguments_for(site, self._given, self._job.first_goal)

    def diagram_facts(self) -> Facts:
        return {"note": f"when stopped, then waits up to {in_words(self._within / SECOND)}"}

    def update(self) -> Status:
        context, memory, job = self.context, self.memory, self._job
        if job.is_starting:
            return RUNNING
        if not job.has_begun:
            return SUCCESS
        if not memory.ending and job.take_ending(memory):
            context.record(job.node, "job.ended", ending=memory.ending, was_asked=bool(memory.due))
        status = self._let_the_cancel_settle() if memory.ending else self._cancel()
        if self._feedback:
            self._feedback.take()
        return status

    def _cancel(self) -> Status:
        context, memory = self.context, self.memory
        if memory.due is None:
            memory.due = context.instant + self._within
            context.record(self._job.node, "job.cancelling", seconds=self._within / SECOND)
        call = context.calls.make(self, self._arguments)
        if call.status is FAILURE:
            self._escalate(call.reason)
        if not context.clock.reached(memory.due):
            return RUNNING
        self._escalate(f"it has not ended within {in_words(self._within / SECOND)} of its cancel")
        # A cancel that is late, as after an outage, must still go out.
        return RUNNING if call.status is RUNNING else SUCCESS

    def _let_the_cancel_settle(self) -> Status:
        """One that is on its way could hit the successor. Failing withdraws any other."""
        call: CallView | None = self.context.calls.of(self)
        if call is None or call.status is not RUNNING:
            return SUCCESS
        if call.is_unsent or self.context.clock.reached(self.memory.due):
            return FAILURE
        self.context.calls.let_go(self)
        return FAILURE if call.is_unsent else RUNNING

    def _escalate(self, reason: str) -> None:
        if not self.memory.has_escalated:
            self.memory.has_escalated = True
            node = self._job.node
            self.context.undo.escalate(node, f"the job {node.name} may still be running: {reason}")
