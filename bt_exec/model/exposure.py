"""Knows which secrets users' functions have been handed, and clears messages of them.

Whatever turns stored or outside data into typed values calls `expose`. That only notes where to
look: the search is made when there is a message to clear. The notes last for one call of a
function that is `hiding_secrets`, such as a step, so replay clears the same words (law 19).
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from functools import wraps
from itertools import islice
from traceback import walk_tb
from types import FunctionType, ModuleType
from typing import Any, ParamSpec, TypeVar

from py_trees.blackboard import Blackboard, Client
from pydantic import BaseModel, Secret, SecretBytes, SecretStr, ValidationError

from bt_exec.model.spellings import without

P = ParamSpec("P")
R = TypeVar("R")
Search = Callable[[Any], Iterable[object]]

SECRETS = (SecretStr, SecretBytes, Secret)
DEEPEST = 64
DEEPEST_IN_A_FRAME = 4
MOST_IN_FRAMES = 2_000

_SEQUENCES = (list, tuple, set, frozenset, deque)
_notes: ContextVar[list[tuple[Search, object]] | None] = ContextVar("exposed", default=None)


def hiding_secrets(function: Callable[P, R]) -> Callable[P, R]:
    """While it runs, `cleared` knows what is exposed. An error that leaves it is cleared too."""

    @wraps(function)
    def hiding(*arguments: P.args, **named: P.kwargs) -> R:
        token = _notes.set([] if (outer := _notes.get()) is None else outer)
        try:
            return function(*arguments, **named)
        except BaseException as error:
            if _clear_in_place(error):
                raise
            message = f"{type(error).__name__}: {cleared(message_of(error), error)}"
            stand_in = RuntimeError(message).with_traceback(error.__traceback__)
        finally:
            _notes.reset(token)
        raise stand_in

    return hiding


def secrets_in(value: object, depth: int = DEEPEST) -> Iterator[object]:
    """What each pydantic secret within a typed value holds."""
    if isinstance(value, SECRETS):
        yield value.get_secret_value()
    elif depth:
        for part in _contents(value):
            yield from secrets_in(part, depth - 1)


def expose(holder: R, search: Search = secrets_in) -> R:
    """Note that users' functions may see the secrets that `search` finds in `holder`."""
    if (notes := _notes.get()) is not None:
        notes.append((search, holder))
    return holder


def cleared(message: str, error: BaseException | None = None) -> str:
    """The message without the exposed secrets, nor those at hand where `error` was raised."""
    secrets = [secret for search, holder in [*(_notes.get() or ())] for secret in search(holder)]
    if error is not None:
        # Another thread may be changing what the frames refer to.
        with suppress(RuntimeError):
            secrets += _at_hand(error)
    return without(message, {*_scalars(secrets)}) if secrets else message


def chain_of(error: BaseException) -> list[BaseException]:
    """The error and all that led to it."""
    chain = [error]
    for link in chain:
        earlier: list[Any] = [link.__cause__, link.__context__]
        if isinstance(link, BaseExceptionGroup):
            earlier += link.exceptions
        elif isinstance(link, ValidationError):
            earlier += [problem.get("ctx", {}).get("error") for problem in link.errors()]
        for each in earlier[:DEEPEST]:
            is_new = isinstance(each, BaseException) and not any(each is old for old in chain)
            if is_new and len(chain) < DEEPEST:
                chain.append(each)
    return chain


def message_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _clear_in_place(error: BaseException) -> bool:
    """Whether its traceback is then fit for a log. Some errors do not take their text from args."""

    def shows_a_secret(link: BaseException) -> bool:
        text = " ".join([message_of(link), *map(str, getattr(link, "__notes__", ()))])
        return cleared(text, error) != text

    chain = chain_of(error)
    for link in filter(shows_a_secret, chain):
        link.args = (cleared(message_of(link), error),)
    if not (left := [*filter(shows_a_secret, chain)]):
        return True
    error.__cause__ = error.__context__ = None
    return left[0] is not error and not isinstance(error, BaseExceptionGroup)


def _at_hand(error: BaseException) -> Iterator[object]:
    """Secrets that the unit does not store, such as a setting, in the code that was running."""
    level: list[object] = []
    for link in chain_of(error):
        for frame, _ in walk_tb(link.__traceback__):
            if not _is_ours(frame.f_globals.get("__name__")):
                level += [
                    *frame.f_locals.values(),
                    *map(frame.f_globals.get, frame.f_code.co_names),
                ]
    for _ in range(DEEPEST_IN_A_FRAME):
        distinct = {id(value): value for value in level}.values()
        level = []
        for value in distinct:
            if issubclass(type(value), SECRETS):
                yield from secrets_in(value)
            elif (room := MOST_IN_FRAMES - len(level)) > 0:
                level += islice(_contents(value) or _attributes(value), room)


def _contents(value: Any) -> Iterable[object]:
    """It goes by type and by `vars`, since asking the world for a field would count as a read."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value)
    if issubclass(kind, _SEQUENCES):
        return iter(value) if kind in _SEQUENCES or hasattr(kind, "_fields") else ()
    if issubclass(kind, BaseModel):
        return dict.values(vars(value))
    if is_dataclass(kind) and not _is_ours(kind.__module__):
        return [getattr(value, field.name, None) for field in fields(kind)]
    return ()


def _attributes(value: object) -> Iterable[object]:
    kind = type(value)
    if issubclass(kind, Client | Blackboard):
        return Blackboard.storage.values()
    if issubclass(kind, type | ModuleType | FunctionType) or _is_ours(kind.__module__):
        return ()
    try:
        return dict.values(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return ()


def _is_ours(module: object) -> bool:
    return str(module).startswith("bt_exec.")


def _scalars(value: object, depth: int = DEEPEST) -> Iterator[str | bytes]:
    """A `Secret[...]` may hold anything. To mask each True or None would hide nothing."""
    if isinstance(value, SECRETS):
        value = value.get_secret_value()
    if isinstance(value, (dict, BaseModel, *_SEQUENCES)) or is_dataclass(value):
        for part in _contents(value) if depth else ():
            yield from _scalars(part, depth - 1)
    elif isinstance(value, bytes | bytearray):
        yield bytes(value)
    elif not (value is None or isinstance(value, bool)):
        yield str(value)
