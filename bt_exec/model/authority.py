"""Who may do what: approvals by people, and limits on what a subtree may call."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal, Protocol, get_args

from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import DefinitionError, require, require_words
from bt_exec.model.optional import optional

Effect = Literal["none", "reversible", "irreversible"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)


class Named(Protocol):
    name: str


Asker = Callable[..., str | Iterable[str] | None]


@dataclass(frozen=True)
class Approval:
    """So many different `people` who hold `role` must say yes `within` this long of being asked.

    They are shown the `reason`, and may change the arguments that `edits` names. From
    `passes_after`, by default half the time, the role that it `passes_to` may answer too.

    Whoever started the run or made the call cannot approve it, nor can those whom `asked_by` gives.
    That is a function of what a rule may ask for: the arguments, world, state or signal.

    The last yes lapses if the call has not gone out `valid_for` later; by default as long again.
    """

    role: str
    _: KW_ONLY
    within: Duration = timedelta(hours=24)
    valid_for: Duration | None = None
    reason: str = optional("")
    people: int = optional(1)
    edits: str | Iterable[str] = optional(())
    passes_to: str | None = optional(None)
    passes_after: Duration | None = optional(None)
    asked_by: Asker | tuple[Asker, ...] = optional(())

    def __post_init__(self) -> None:
        where, (within, _) = f"approval by {self.role}", self.spans()
        object.__setattr__(self, "edits", self.editable)
        require_words(where, self.reason)
        is_a_count = type(self.people) is int and self.people >= 1
        require(is_a_count, where, "people", self.people, "Give a whole number of 1 or more.")
        is_a_role = isinstance(self.passes_to, str) and self.passes_to not in (self.role, THE_USER)
        is_right = is_a_role or self.passes_to is None
        require(is_right, where, "passes_to", self.passes_to, "Name another role.")
        are_functions = all(map(callable, self.askers))
        require(are_functions, where, "asked_by", self.asked_by, "Give a function.")
        if self.passes_after is not None and not (self.passes_to and self.passing < within):
            raise DefinitionError(
                f"{where}: passes_after needs a passes_to, and must be shorter than within."
            )

    @property
    def editable(self) -> tuple[str, ...]:
        return names(self.edits, f"approval by {self.role}", "edits")

    @property
    def askers(self) -> tuple[Asker, ...]:
        return self.asked_by if isinstance(self.asked_by, tuple) else (self.asked_by,)

    @property
    def passing(self) -> int:
        """How long it is the first role's alone."""
        if self.passes_after is None:
            return self.spans()[0] // 2
        return positive_span(self.passes_after, f"approval by {self.role}: passes_after")

    def added_to(self, others: "list[Approval]") -> "list[Approval]":
        """One request serves all that name one role, on the strictest of their terms."""
        if same := next((each for each in others if each.role == self.role), None):
            return [same._joined_with(self) if each is same else each for each in others]
        return [*others, self]

    def spans(self) -> tuple[int, int]:
        valid_for = self.within if self.valid_for is None else self.valid_for
        return (
            positive_span(self.within, f"approval by {self.role}: within"),
            positive_span(valid_for, f"approval by {self.role}: valid_for"),
        )

    def _joined_with(self, other: "Approval") -> "Approval":
        within, valid_for = map(min, self.spans(), other.spans())
        passing = max(self.passing, other.passing)
        passes = self.passes_to and self.passes_to == other.passes_to and passing < within
        return Approval(
            self.role,
            within=timedelta(microseconds=within),
            valid_for=timedelta(microseconds=valid_for),
            reason="; ".join(dict.fromkeys(filter(None, (self.reason, other.reason)))),
            people=max(self.people, other.people),
            edits=[name for name in self.editable if name in other.editable],
            passes_to=self.passes_to if passes else None,
            passes_after=timedelta(microseconds=passing) if passes else None,
            asked_by=(*self.askers, *other.askers),
        )


THE_USER = "the user"
"""The role of a confirmation. Nobody can hold it, so no operator can answer for the user."""


@dataclass(frozen=True, init=False)
class Confirmation(Approval):
    """An approval that a `bt.Chat` puts to its own user.

    `question` is a function of the `arguments`, and of whatever else a node may ask for, that
    gives the words. By default they name the tool and each argument that the model chose.
    """

    question: Callable[..., str] | None = None

    def __init__(
        self,
        question: Callable[..., str] | None = None,
        *,
        within: Duration = timedelta(hours=1),
        valid_for: Duration | None = timedelta(hours=24),
    ) -> None:
        is_right = question is None or callable(question)
        require(is_right, "Confirmation", "question", question, "Give a function of `arguments`.")
        super().__init__(THE_USER, within=within, valid_for=valid_for)
        object.__setattr__(self, "question", question)


class Authority:
    """What may be called: these `tools`, in these `scopes`, with effects `up_to` this one.

    None sets no limit. A call must be within every authority above its node.
    """

    def __init__(
        self,
        *,
        tools: Iterable[Named] | None = None,
        scopes: str | Iterable[str] | None = None,
        up_to: Effect = "irreversible",
    ) -> None:
        if up_to not in EFFECTS:
            raise DefinitionError(f"Authority: up_to is {up_to!r}. Use one of {EFFECTS}.")
        given = None if tools is None else list(tools)
        are_tools = all(hasattr(tool, "name") for tool in given or ())
        require(are_tools, "Authority", "tools", given, "List the tools themselves.")
        self.tools = None if given is None else frozenset(tool.name for tool in given)
        self.scopes = None if scopes is None else frozenset(names(scopes, "Authority", "scopes"))
        self.up_to = up_to

    def objection(self, tool: str, scope: str | None, effect: Effect) -> str | None:
        if self.tools is not None and tool not in self.tools:
            return f"{tool} is not on the allowlist"
        if self.scopes is not None and scope not in self.scopes:
            return f"{tool} is outside the allowed scopes"
        if EFFECTS.index(effect) > EFFECTS.index(self.up_to):
            return f"{tool} is {effect}, and the most allowed here is '{self.up_to}'"
        return None


def names(given: str | Iterable[str], where: str, what: str) -> tuple[str, ...]:
    """One name, or several."""
    each = (*given,) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    require(all(isinstance(name, str) for name in each), where, what, given, "Give names as text.")
    return each


def is_among(person: str, people: Iterable[str]) -> bool:
    """To keep people apart, "Sam" is "sam": one person may have both names."""
    return person.strip().casefold() in (each.strip().casefold() for each in people)
