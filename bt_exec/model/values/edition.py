"""Which release's way with values is in force. Only a replay ever sets an earlier one (law 19).

Each start of a driver records its edition. Edition 0 kept no excluded field and no note of unset
ones, rounded a number on its way to a Decimal, and showed a model each result as it was stored.
A call's key can rest on what was shown.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

EDITION = 1

_edition = ContextVar("edition", default=EDITION)


def is_the_first_edition() -> bool:
    return not _edition.get()


@contextmanager
def as_in(edition: int) -> Iterator[None]:
    token = _edition.set(edition)
    try:
        yield
    finally:
        _edition.reset(token)
