"""What a command's file declares. Nothing else needs to name the command.

    class HaltAsked(Asked)          the input, and what the kernel does with it
    @command("/runs/{run}/halt")    a function that makes that input

The function becomes a method of every driver. Its signature gives the subcommand and the route:
`by` is `--as` or the token's name, and `Argument`, `Option` and `Runs` describe the others. A
parameter that is not in the route's path is a member of its body. Where that does not serve, the
file adds its own `@subcommand_of` or `@route_of`.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from bt_exec.ledger.events import Event, Reply
from bt_exec.model.errors import Error, brief
from bt_exec.model.values.codec import as_json
from bt_exec.query.records import Records
from bt_exec.query.rows import Request, Run

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

LONGEST_NAME = 200

Right = Literal["read", "operate", "administer"]


class Driver(Protocol[R_co]):
    def _submit(self, event: Event) -> R_co: ...

    def _instant(self) -> int: ...


@dataclass
class Command:
    method: Callable[..., Any]
    paths: tuple[str, ...]
    right: Right
    words: str
    has_a_subcommand: bool
    check: Callable[..., None] | None
    subcommand: Callable[..., None] | None = None
    route: Callable[..., Reply] | None = None


DECLARED: dict[str, Command] = {}


def command(
    *paths: str,
    right: Right = "operate",
    words: str = "",
    has_a_subcommand: bool = True,
    check: Callable[..., None] | None = None,
) -> Callable[[F], F]:
    """The route answers POST at these `paths`, to a token that has the `right`.

    The subcommand first calls `check` with the store and the arguments, for mistakes that can be
    told with no executive up. It reports what was asked in `words`, a format of the arguments.
    """

    def declare(method: F) -> F:
        DECLARED[method.__name__] = Command(method, paths, right, words, has_a_subcommand, check)
        return method

    return declare


def subcommand_of(method: Callable[..., Any]) -> Callable[[F], F]:
    """For a function of a `Shell`, and then of the command line's arguments and options."""

    def declare(function: F) -> F:
        DECLARED[method.__name__].subcommand = function
        return function

    return declare


def route_of(method: Callable[..., Any]) -> Callable[[F], F]:
    """For a function of an `Http`, and then of the path's parameters and a `Body`."""

    def declare(function: F) -> F:
        DECLARED[method.__name__].route = function
        return function

    return declare


def name_of(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is not a person's name. Give one as text.")
    return brief(name)


def flag(name: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}. Give True or False.")
    return value


# The command line


@dataclass(frozen=True)
class Argument:
    metavar: str
    help: str


@dataclass(frozen=True)
class Option:
    flag: str
    help: str
    metavar: str | None = None


@dataclass(frozen=True)
class All:
    """What `--all` stands for."""

    chooses: Callable[[Run], bool]
    help: str
    if_none: str


def has_ended(run: Run) -> str | None:
    is_over = run.status in ("succeeded", "failed", "cancelled")
    return f"{run.id} has ended: its status is {run.status}" if is_over else None


@dataclass(frozen=True)
class Runs:
    """A run, by id or key. The subcommand takes several, if it has no `objection` to any."""

    objection: Callable[[Run], str | None] = has_ended
    all: All | None = None


class Shell(Protocol):
    """What a subcommand works with. The store is opened when it is first used."""

    by: str

    @property
    def store(self) -> Records: ...

    @property
    def driver(self) -> Driver[Any]: ...

    def tell(self, asked: Mapping[str, Any]) -> bool:
        """Print what became of each, named by its words. Returns whether all were judged."""

    def warn(self, words: str) -> None: ...

    def wrong_call(self, words: str) -> Error:
        """The error to raise when the command line itself is at fault."""

    def value_of(self, text: str, schema: Mapping[str, Any]) -> object: ...

    def changes_in(self, sets: list[str], schema: Mapping[str, Any]) -> dict[str, object]:
        """Of `--set NAME=VALUE`."""

    def subject_of(self, request: Request) -> str: ...

    def as_written(self, value: object) -> str: ...


# HTTP


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _blank_is_empty(cls, given: object) -> object:
        """What says nothing need not say that it is JSON, as from `curl -d {}`."""
        return {} if isinstance(given, bytes) and given.strip() in (b"", b"{}", b"null") else given


def _storable(value: Any) -> Any:
    """Python reads NaN and half a surrogate pair as JSON, but the ledger could not hold them."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        as_json(value)
    except (ValueError, RecursionError):
        raise ValueError("it is nested too deep, or holds what JSON cannot carry") from None
    return value


Value = Annotated[Any, AfterValidator(_storable)]


class Http(Protocol):
    """What a route works with. `by` is the token's name."""

    by: str

    @property
    def store(self) -> Records: ...

    @property
    def driver(self) -> Driver[Reply]: ...

    def run_id(self, id_or_key: str) -> str:
        """Answers 404 if there is no such run."""

    def require(self, right: Right) -> None:
        """Answers 403 if the token lacks it."""

    def rearming_roles(self, switch: str, run: str) -> list[str]: ...
