"""WaitForJob: starts work elsewhere, steers and cancels it, and waits for its end."""

from collections.abc import Mapping
from dataclasses import dataclass

from py_trees.common import Status
from pydantic import ValidationError

from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import DefinitionError, describe, require
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.nodes.leaves.act import Act, Arguments
from bt_exec.nodes.leaves.job import FAILED, SUCCEEDED, Job
from bt_exec.nodes.leaves.job_parts import JobCancel, JobFeedback, JobUpdate
from bt_exec.sdk import (
    FAILURE,
    RUNNING,
    SUCCESS,
    CallView,
    Facts,
    Mailbox,
    Site,
    adopt,
    signal_name,
    stop,
)

CANCEL_WITHIN = 60
_UNKNOWN = "?"


class WaitForJob(Act):
    """Calls `start`, then waits for the `ended` signal whose fields `match` the call's result.

    The signal may come before the call's own outcome. It goes `into` the state, and the node
    fails if `succeeded` says no to it. While it waits, the job holds no slot.

    The newest `feedback` signal that matches goes into the field `feedback_into`. Whenever
    `arguments` gives a new goal, `update` is called. When the node is stopped, `cancel` is called,
    and whatever follows waits for `ended`, or escalates after `cancel_within`. Those tools get
    their arguments by name, or from `update_with` and `cancel_with`.

    A job that has failed or was cancelled is started anew by a `Retry`. One that may still be
    running, or has succeeded, is not.
    """

    _perishes = False

    @dataclass
    class Memory:
        ending: str = ""
        job_failed: bool = False
        """Runs that were stored before there was an `ending` have this instead."""
        is_stopping: bool = False
        """The cancel has yet to be heard of."""
        was_cancelled: bool = False
        why_given_up: str = ""
        starts_anew: bool = False
        goal: str = ""
        """The digest of the goal that the last update gave it."""
        next_goal: str = ""
        """That of the update in hand."""

    def __init__(
        self,
        start: Tool,
        arguments: Arguments = None,
        *,
        ended: type[Signal],
        match: Mapping[str, Function],
        succeeded: Function | None = None,
        into: str | None = None,
        feedback: type[Signal] | None = None,
        feedback_into: str | None = None,
        update: Tool | None = None,
        update_with: Function | None = None,
        cancel: Tool | None = None,
        cancel_with: Function | None = None,
        cancel_within: Duration | None = None,
        approval: Approval | None = None,
        immediate: bool = False,
        again: bool = False,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(
            start, arguments, into=into, approval=approval, immediate=immediate, again=again,
            name=name, version=version,
        )  # fmt: skip
        require(isinstance(match, Mapping), self.name, "match", match, "Map fields to functions.")
        given = {
            "succeeded": succeeded, "feedback": feedback, "feedback_into": feedback_into,
            "update": update, "update_with": update_with,
            "cancel": cancel, "cancel_with": cancel_with, "cancel_within": cancel_within,
        }  # fmt: skip
        for keyword, needed, advice in _NEEDS:
            if given[keyword] is not None and given[needed] is None:
                raise DefinitionError(f"{self.name}: {keyword}= needs {needed}=. {advice}")
        # These count toward the definition's version.
        self._ended, self._fields = ended, list(match)
        job = self._job = Job(self, start, ended, match, succeeded, into)
        self._feedback: JobFeedback | None = None
        self._update: JobUpdate | None = None
        self._cancel: JobCancel | None = None
        if feedback is not None and feedback_into is not None:
            advice = "Give feedback a class of its own, or it would end the job."
            require(feedback is not ended, self.name, "feedback", feedback, advice)
            self._feedback = JobFeedback(job, feedback, feedback_into)
        if update is not None:
            advice = "A fixed goal is never updated. Give a function, or drop update=."
            is_live = arguments is None or callable(arguments)
            require(is_live, self.name, "arguments", arguments, advice)
            # Or an update would be a way round the approval of the goal.
            self._update = JobUpdate(job, update, update_with, approval, again)
        if cancel is not None:
            within = CANCEL_WITHIN if cancel_within is None else cancel_within
            span = positive_span(within, f"{self.name}: cancel_within")
            self._cancel = JobCancel(job, cancel, cancel_with, span, self._feedback, again)
        self.children = adopt(self, [p for p in (self._feedback, self._update, self._cancel) if p])

    def prepare(self, site: Site) -> None:
        super().prepare(site)
        self._job.prepare(site, self._arguments)

    def diagram_facts(self) -> Facts:
        notes = [f"then waits for {signal_name(self._ended)}", *super().diagram_facts().values()]
        return {"note": ", ".join(notes)}

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if not self._hear_of_the_cancel():
            return RUNNING
        if memory.starts_anew:
            return self._start_anew()
        if self._feedback and context.calls.of(self) is None:
            self._feedback.clear()
        status = super().update()
        if status is RUNNING and (start := context.calls.of(self)):
            self._job.skip_early(start, self._mailboxes)
        return status

    def finish(self, call: CallView) -> Status:
        """Called on each tick once the start is done."""
        memory = self.memory
        if not self._ending:
            if self._feedback:
                self.run(self._feedback)
            self._job.take_ending(memory)
        if self._ending and self._update:
            stop(self._update)
            self.context.calls.let_go(self._update)
        if self._ending == SUCCEEDED:
            return self._succeed()
        if memory.why_given_up:
            return self.fail(memory.why_given_up)
        if self._ending == FAILED and memory.was_cancelled:
            return self._start_anew()
        if self._ending:
            how = "failed" if self._ending == FAILED else "has ended, and could not be judged"
            return self.fail(f"the job {self.name} {how}")
        if self._update and (refusal := self._steer(self._update)):
            memory.why_given_up = f"the job {self.name} could not be given its new goal: {refusal}"
            self.context.record(self, "job.given_up", reason=refusal)
            # It fails only once the job has ended, but a Simplex may ask for the reason now.
            self.fail(memory.why_given_up)
            self.halt()
        return RUNNING

    def is_doomed(self) -> bool:
        return bool(self.memory.why_given_up)

    def is_void(self) -> bool:
        return self._ending == FAILED

    def halt(self) -> None:
        memory, job = self.memory, self._job
        for part in filter(None, (self._feedback, self._update)):
            stop(part)
        if self._update:
            self.context.calls.let_go(self._update)
        if memory.next_goal:
            memory.goal, memory.next_goal = _UNKNOWN, ""
        if not (self._cancel and self._hear_of_the_cancel()) or self._ending or memory.starts_anew:
            return
        if job.has_begun or job.is_starting:
            memory.is_stopping = True
            self._renew(self._cancel)
            self.context.subtrees.unwind(self._cancel)

    def reopen(self) -> None:
        super().reopen()
        self._hear_of_the_cancel()
        self.memory.why_given_up = ""
        if self._ending == FAILED:
            self._have_it_start_anew()

    def rewind(self) -> None:
        if self.has_succeeded:
            self.memory.ending = SUCCEEDED
        super().rewind()
        # If the undo has failed, the job stands as it is.
        if (start := self.context.calls.of(self)) and start.is_undone:
            if self.children:
                self._have_it_start_anew()
            else:
                self.memory = self.Memory()

    @property
    def _ending(self) -> str:
        return FAILED if self.memory.job_failed else str(self.memory.ending)

    @property
    def _mailboxes(self) -> list[Mailbox]:
        return [part.mailbox for part in (self._job, self._feedback) if part]

    def _succeed(self) -> Status:
        if self._update and self._wanted()[0] != self._goal:
            self.context.record(self, "job.outdated")
        # The node's own result says so from here on.
        self.memory = self.Memory()
        return SUCCESS

    # Cancelling, and starting anew

    def _hear_of_the_cancel(self) -> bool:
        """False while the job is being cancelled."""
        memory = self.memory
        if self._cancel and memory.is_stopping:
            if self.context.subtrees.is_unwinding(self._cancel):
                return False
            memory.is_stopping, memory.ending = False, self._cancel.memory.ending
            memory.was_cancelled |= self._cancel.memory.due is not None
        return True

    def _have_it_start_anew(self) -> None:
        self.memory.starts_anew = True
        if self._feedback:
            # A condition before the job must not judge the next try by this one.
            self._feedback.clear()

    def _start_anew(self) -> Status:
        context = self.context
        if context.subtrees.is_calm(self):
            # The next job may be given the same name.
            for mailbox in self._mailboxes if self._job.has_begun else ():
                self._job.take_all(mailbox)
            context.record(self, "job.restarted")
            # This makes the node fresh, so it can call only on its next tick.
            context.subtrees.reactivate(self)
            context.again()
        return RUNNING

    def _renew(self, part: JobUpdate | JobCancel) -> None:
        """Have its next tick make a new call, unless its last one has yet to settle."""
        subtrees = self.context.subtrees
        if self.context.calls.of(part) and subtrees.is_calm(part):
            subtrees.reactivate(part)
        else:
            subtrees.renew(part)

    # Steering

    @property
    def _goal(self) -> str:
        return str(self.memory.goal or self._job.digest(self._job.first_wanted()))

    def _wanted(self) -> tuple[str, str]:
        """The digest of the goal that the tree wants, or else what is wrong with that goal."""
        try:
            return self._job.digest(self._job.goal()), ""
        except ValidationError as error:
            return "", describe(error)

    def _steer(self, update: JobUpdate) -> str:
        """Bring the job toward the newest goal. Returns why not, if that is refused."""
        context, memory = self.context, self.memory
        wanted, problem = self._wanted()
        if problem:
            return problem
        call = context.calls.of(update)
        if memory.next_goal not in ("", wanted) and call and call.is_held:
            stop(update)
            memory.next_goal = ""
        while memory.next_goal or (wanted != self._goal and context.subtrees.is_calm(update)):
            if not memory.next_goal:
                self._renew(update)
                memory.next_goal = wanted
                context.record(self, "job.redirected")
            if (status := self.run(update)) is not SUCCESS:
                return context.why if status is FAILURE else ""
            memory.goal, memory.next_goal = memory.next_goal, ""
        return ""


_NEEDS = (
    ("feedback", "feedback_into", "Name the field of the state that gets it."),
    ("feedback_into", "feedback", "Give the class of the signal."),
    ("update_with", "update", "Give the tool that changes the goal."),
    ("cancel_with", "cancel", "Give the tool that cancels the job."),
    ("cancel_within", "cancel", "Give the tool that cancels the job."),
    ("update", "cancel", "Give the tool that cancels a job whose new goal is refused."),
    ("cancel", "succeeded", "Give a function that tells a success from a job that was cancelled."),
)
