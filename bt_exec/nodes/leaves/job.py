"""What a WaitForJob and its children know of the job: its start, its goal and its signals."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from pydantic import BaseModel

from bt_exec.model.binding import Function
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.values.unset import lent, unmarked
from bt_exec.sdk import (
    RUNNING,
    SUCCESS,
    CallView,
    Context,
    Mailbox,
    Node,
    Offer,
    Site,
    is_true,
    validated,
)

SUCCEEDED, FAILED, UNJUDGED = "succeeded", "failed", "unjudged"


class HasAnEnding(Protocol):
    ending: str


class Job:
    """It keeps nothing of a run: that is in the start's call, and in the nodes' memories."""

    def __init__(
        self,
        node: Node,
        start: Tool,
        ended: type[Signal],
        match: Mapping[str, Function],
        succeeded: Function | None,
        into: str | None,
    ) -> None:
        self.node, self.start, self.ended, self.fields = node, start, ended, list(match)
        self._functions, self._judge, self._into = dict(match), succeeded or (lambda: True), into
        self._at_hand: Signal | None = None

    def prepare(self, site: Site, arguments: Callable[[Context], object]) -> None:
        self._arguments = arguments
        self.mailbox = site.awaits(self.ended, self.fields)
        site.state_field(self._into, self.ended)
        offers = self._offers(self.first_goal)
        self._match = {
            field: site.bind(function, subject="result", also=offers)
            for field, function in self._functions.items()
        }
        ended = Offer("ended", self.ended, lambda _: self._at_hand)
        self._succeeded = site.bind(self._judge, subject="ended", also=[ended])

    # Its start

    @property
    def is_starting(self) -> bool:
        """Nobody knows yet whether the start has happened."""
        return self.node.site.path in self.node.context.calls.unsettled(self.node).values()

    @property
    def has_begun(self) -> bool:
        call = self.node.context.calls.of(self.node)
        return call is not None and call.status is SUCCESS

    @property
    def _call(self) -> CallView:
        call = self.node.context.calls.of(self.node)
        assert call is not None
        return call

    # Its goal

    def first_goal(self) -> BaseModel:
        return validated(self.start, self._call.arguments)

    def first_wanted(self) -> BaseModel:
        """An approver's change of the goal is no reason to send the tree's own after it."""
        proposed = self._call.proposed
        return self.first_goal() if proposed is None else validated(self.start, proposed)

    def goal(self) -> BaseModel:
        """What the tree wants now. Raises if that does not fit the start."""
        return validated(self.start, self._arguments(self.node.context))

    def digest(self, goal: BaseModel) -> str:
        """A goal may be a whole path, which has no place in the run's record."""
        return hashlib.sha256(unmarked(self.start.arguments.dump(goal)).encode()).hexdigest()[:32]

    def arguments_for(
        self, site: Site, given: Function | None, goal: Callable[[], BaseModel]
    ) -> Callable[[], object]:
        """Of the update or the cancel: as given, or by name from the match, goal and result."""
        tool, keyword = site.tool, f"{site.node.name}_with"
        assert tool is not None
        if tool.undo:
            raise site.error(
                f"{tool.name} has an undo, but a job is undone as a whole. "
                f"Move undo= to {self.start.name}."
            )
        if given is not None:
            bound = site.bind(given, subject="result", also=self._offers(goal))
            return lambda: tool.unless_misspelt(bound(self.node.context))
        wanted = tool.arguments_type.model_fields
        of_the_result = getattr(self.start.result_type, "model_fields", {})
        known = {*self.fields, *self.start.arguments_type.model_fields, *of_the_result}
        if lacking := [n for n, field in wanted.items() if field.is_required() and n not in known]:
            raise site.error(
                f"{tool.name} needs {', '.join(lacking)}, which is not in match, nor in the "
                f"arguments or the result of {self.start.name}. "
                f"Give {keyword}=, a function of result and arguments."
            )

        def by_name() -> dict[str, Any]:
            result = dict(self._call.result) if of_the_result else {}
            values = result | dict(now := goal()) | self._identity()
            left_out = vars(now).keys() - lent(now, tool.arguments_type) - self._identity().keys()
            return {n: values[n] for n in wanted if n in values and n not in left_out}

        return by_name

    def _offers(self, goal: Callable[[], BaseModel]) -> list[Offer]:
        kind = self.start.result_type if isinstance(self.start.result_type, type) else None
        return [
            Offer("result", kind, lambda _: self._call.result),
            Offer("arguments", self.start.arguments_type, lambda _: goal(), by_name_only=True),
        ]

    # Its signals

    def take_ending(self, memory: HasAnEnding) -> bool:
        """If the job has ended, note how."""
        context = self.node.context
        if (signal := context.take(self.mailbox, self._identity())) is None:
            return False
        # The signal is used up, so this must outlast an exception below.
        memory.ending, self._at_hand = UNJUDGED, signal
        try:
            context.store(self._into, signal)
            memory.ending = SUCCEEDED if is_true(self._succeeded, context) else FAILED
        finally:
            self._at_hand = None
        return True

    def take_all(self, mailbox: Mailbox) -> Signal | None:
        """Returns the newest."""
        context, identity, newest = self.node.context, self._identity(), None
        while (signal := context.take(mailbox, identity)) is not None:
            newest = signal
        return newest

    def skip_early(self, start: CallView, mailboxes: list[Mailbox]) -> None:
        """What comes before the start has gone out is of an earlier job with the same name."""
        needs_the_result = any("result" in function.takes for function in self._match.values())
        if not needs_the_result and start.status is RUNNING and start.is_unsent:
            # A match may read what only the start will put there. It then names no job yet.
            with suppress(Exception):
                for mailbox in mailboxes:
                    self.take_all(mailbox)

    def _identity(self) -> dict[str, Any]:
        return {field: value(self.node.context) for field, value in self._match.items()}
