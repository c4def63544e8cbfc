"""Which release's ways are in force. Only a replay ever sets an earlier one (law 19).

Each start of a driver records its edition. Edition 0 kept no excluded field and no note of unset
ones, rounded a number on its way to a Decimal, and showed a model each result as it was stored.
A call's key can rest on what was shown. Before edition 2, nothing was kept of who asked for a call
or said yes or no to it, nor of a try that was stopped as it began.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

EDITION = 2

_edition = ContextVar("edition", default=EDITION)


def is_the_first_edition() -> bool:
    return not _edition.get()


def since_edition(number: int) -> bool:
    return _edition.get() >= number


@contextmanager
def as_in(edition: int) -> Iterator[None]:
    token = _edition.set(edition)
    try:
        yield
    finally:
        _edition.reset(token)
