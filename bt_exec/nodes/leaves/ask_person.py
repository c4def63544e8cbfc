"""AskPerson: a typed question to whoever holds a role."""

from datetime import timedelta
from typing import Any

from py_trees.common import Status
from pydantic import BaseModel

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.site import Site
from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.nodes.room import room_for
from bt_exec.sdk.node import Node


class AskPerson(Node):
    """Succeeds with a value of the type `answer`. Fails if it is rejected or time runs out."""

    def __init__(
        self,
        role: str,
        question: str | Function,
        *,
        answer: Any,
        into: str,
        within: Duration = timedelta(hours=24),
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(name or f"ask {role}", version=version)
        self.role = role
        self._given = question
        self._answer = answer
        self._into = into
        self._within = positive_span(within, f"{self.name}: within")

    def prepare(self, site: Site) -> None:
        site.asks(self.role, self._answer)
        site.state_field(self._into)
        if isinstance(self._answer, type(BaseModel)):
            room_for(self._answer, self._into, site)
        given = self._given
        self._question = site.bind(given if callable(given) else lambda: given)

    def diagram_facts(self) -> sketch.Row:
        within = sketch.in_words(self._within / SECOND)
        return {
            "family": "person",
            "note": f"{self.role} answers within {within}",
            "asks": self.role,
        }

    def update(self) -> Status:
        context = self.context
        request = context.questions.ask(
            self, self.role, self._within, lambda: self._question(context)
        )
        if request.status == "answered":
            context.store(self._into, context.questions.answer(self, request))
            return Status.SUCCESS
        return Status.RUNNING if request.status == "open" else self.fail(request.reason)
