"""`context.questions`: how a node asks a person."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.sdk.calls import CallView


class QuestionView(Protocol):
    """A question as it now stands. It is for this tick only, and cannot be changed."""

    @property
    def status(self) -> Status:
        """SUCCESS once it is answered, FAILURE once it is rejected or expired, and else RUNNING."""

    @property
    def is_rejected(self) -> bool: ...

    @property
    def reason(self) -> str:
        """Why it failed."""

    @property
    def answer(self) -> Any:
        """Raises unless it is answered."""


class ToConfirm(NamedTuple):
    request: str
    call: CallView


class Questions(Protocol):
    def ask(self, node: Behaviour, text: str | Callable[[], object]) -> QuestionView:
        """The one question of this activation of the node, which is put if it is new.

        One that was withdrawn is put anew. The reason of a failure becomes the context's `why`.
        """

    def of(self, node: Behaviour) -> QuestionView | None:
        """The node's question, if it has put one."""

    def to_confirm(self, node: Behaviour) -> ToConfirm | None:
        """For a node that `hears`: a call beneath it that the gate wants the user's yes to."""

    def confirm(self, node: Behaviour, refusal: str | None = None) -> None:
        """Give the user's yes to that call, or say why there is none."""
