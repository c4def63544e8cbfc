"""What a reasoner is asked, and what it may give back. It knows nothing of trees or stores."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from bt_exec.model.file import File

Case = TypeVar("Case", bound=BaseModel)


@dataclass(frozen=True)
class Use:
    """A call that an agent proposes: a tool or its name, and a dict, a model or JSON text."""

    tool: Any
    arguments: Any = field(default_factory=dict)


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it. `schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Observation:
    """What came of a call proposed in `turn`: its `result`, or else the `refusal`."""

    turn: int
    tool: str
    arguments: str
    """JSON text, as the reasoner gave it."""
    result: Any = None
    refusal: str | None = None


@dataclass(frozen=True)
class Note:
    """Something that the runtime tells the reasoner, with `data` in JSON's types."""

    text: str
    data: Any = None


@dataclass(frozen=True)
class Message:
    """What the user or the agent has said in a chat."""

    role: Literal["user", "agent"]
    text: str
    files: Sequence[File] = ()


HistoryRow = Observation | Note | Message
"""A row of a history."""


@dataclass(frozen=True)
class Chunk:
    """More of an answer's text. `request` differs for each try, whose text replaces the last's."""

    run: str
    key: str | None
    request: str
    text: str


@dataclass(frozen=True)
class Rejection:
    """An earlier answer to this very prompt, and why it was outside the contract."""

    answer: str
    reason: str
    message: str = ""
    """As that reply's `Answer` had it."""


@dataclass(frozen=True)
class PastReply:
    """The `message` of a reply that was accepted, `after` that many rows of the history."""

    after: int
    message: str
    rejected: Sequence[Rejection] = ()
    """The replies to the same request that came before it."""


@dataclass(frozen=True)
class Prompt(Generic[Case]):
    """Follow `instructions` for `case`: answer in the shape of `answers`, or use some `tools`."""

    name: str
    instructions: str
    case: Case
    answers: type[BaseModel] | type[str]
    _: KW_ONLY
    version: int = 0
    tools: Sequence[ToolSpec] = ()
    history: Sequence[HistoryRow] = ()
    rejected: Sequence[Rejection] = ()
    turn: int = 0
    """How many requests have come before this one in the conversation."""
    timeout: float = 60
    replies: Sequence[PastReply] = ()
    """Those of the conversation that came with a `message`, from whichever reasoner."""
    stream: Callable[[str], None] | None = None
    """If anyone listens, give it each piece of the answer's text as that comes."""


@dataclass(frozen=True)
class Answer:
    """What a reasoner may return bare, with what it cost.

    `value` is a model, a dict or JSON text, or for an agent a `Use` or a list of them. If the
    prompt answers `str`, text is the answer as it stands.
    """

    value: Any
    _: KW_ONLY
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """Those of the `input_tokens` that were read from a cache."""
    cost: Decimal | float | None = None
    """In the currency of the unit's budgets and allowances."""
    message: str = ""
    """The reply in its provider's own form. It is stored unread, and comes in later prompts."""


Reasoner = Callable[[Prompt[Any]], Any]
"""Sync or async. It makes one request, runs no tool, and returns an `Answer` or its value."""


class Scripted:
    """A reasoner for tests: one of `answers` for each turn, and the last for all the rest.

    An answer may be an exception to raise, or a function of the prompt. It keeps no count of its
    own, so every run, restart and fork meets the same script.
    """

    def __init__(self, first: Any, *later: Any) -> None:
        self._answers = (first, *later)

    def __call__(self, prompt: Prompt[Any]) -> Any:
        answer = self._answers[min(prompt.turn, len(self._answers) - 1)]
        answer = answer() if isinstance(answer, type) else answer
        if isinstance(answer, BaseException):
            raise answer.with_traceback(None)
        return answer(prompt) if callable(answer) else answer
