"""Who may do what: approvals by people, and limits on what a subtree may call."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal, Protocol, get_args

from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import DefinitionError, require

Effect = Literal["none", "reversible", "irreversible"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)


class Named(Protocol):
    name: str


@dataclass(frozen=True)
class Approval:
    """Someone who holds `role` must say yes `within` this long of being asked.

    The yes lapses if the call has not gone out `valid_for` later; by default as long again.
    """

    role: str
    _: KW_ONLY
    within: Duration = timedelta(hours=24)
    valid_for: Duration | None = None

    def __post_init__(self) -> None:
        self.spans()

    def added_to(self, others: "list[Approval]") -> "list[Approval]":
        """One yes serves all that name one role, within the shortest of their times."""
        same = [each.spans() for each in (*others, self) if each.role == self.role]
        if len(same) == 1:
            return [*others, self]
        within, valid_for = (
            timedelta(microseconds=min(times)) for times in zip(*same, strict=True)
        )
        joint = Approval(self.role, within=within, valid_for=valid_for)
        return [joint if each.role == self.role else each for each in others]

    def spans(self) -> tuple[int, int]:
        valid_for = self.within if self.valid_for is None else self.valid_for
        return (
            positive_span(self.within, f"approval by {self.role}: within"),
            positive_span(valid_for, f"approval by {self.role}: valid_for"),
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
