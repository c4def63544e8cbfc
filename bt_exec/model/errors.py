"""The errors that bt_exec raises, and how any error is put into words."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from bt_exec.model.exposure import cleared, message_of

LONGEST_REASON = 500


class Error(Exception):
    """An expected failure. Its message is complete without a traceback."""


class DefinitionError(Error):
    """The unit is declared wrongly."""


class StoreError(Error):
    """The store cannot be opened, read or written."""


class RunFailed(Error):
    """The run has failed or was cancelled, so it has no result."""


class NotStorable(Error):
    """A value would not come back from the store equal in value and type."""


class MissingExtra(Error, ImportError):
    """An optional library is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional library."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"{error.name or 'a library'} is not installed. "
            f"Install bt-exec with its '{extra}' extra: pip install '.[{extra}]'"
        ) from None


def require(is_right: object, where: str, name: str, given: object, advice: str) -> None:
    """Refuse a wrong argument of a declaration."""
    if not is_right:
        raise DefinitionError(f"{where}: {name} is {brief(repr(given), 80)}. {advice}")


def require_words(where: str, reason: object) -> None:
    require(isinstance(reason, str), where, "reason", reason, "Give it as text.")


def brief(text: str, limit: int = LONGEST_REASON) -> str:
    """Shorten text from outside, and escape what UTF-8 cannot carry."""
    shortened = text if len(text) <= limit else text[: limit - 1] + "…"
    return shortened.encode(errors="backslashreplace").decode()


def describe(error: BaseException) -> str:
    """One short line that names the cause, and no secret. Every error is shown through this."""
    if isinstance(error, ValidationError):
        return brief(cleared("; ".join(_complaints(error)), error))
    message = cleared(message_of(error), error)
    if isinstance(error, Error):
        return brief(message)
    return brief(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def _complaints(error: ValidationError) -> list[str]:
    complaints = []
    for problem in error.errors(include_url=False)[:3]:
        field = brief(".".join(map(str, problem["loc"])), 60)
        message = problem["msg"].removeprefix("Value error, ")
        complaints.append(f"{field}: {message}" if field else message)
    return complaints
