"""AskPerson: a typed question to whoever holds a role."""

from datetime import timedelta
from typing import Any

from py_trees.common import Status
from pydantic import BaseModel

from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.sdk import FAILURE, SUCCESS, Facts, Node, Site, in_words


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
        site.asks(self.role, self._answer, within=timedelta(microseconds=self._within))
        is_a_model = isinstance(self._answer, type(BaseModel))
        site.state_field(self._into, self._answer if is_a_model else None)
        given = self._given
        self._question = site.bind(given if callable(given) else lambda: given)

    def diagram_facts(self) -> Facts:
        within = in_words(self._within / SECOND)
        return {
            "family": "person",
            "note": f"{self.role} answers within {within}",
            "asks": self.role,
        }

    def update(self) -> Status:
        context = self.context
        question = context.questions.ask(self, lambda: self._question(context))
        if question.status is SUCCESS:
            context.store(self._into, question.answer)
        return self.fail(question.reason) if question.status is FAILURE else question.status
