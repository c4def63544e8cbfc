"""What a stored number or text stands for, where its type alone does not say.

msgspec and mypy see a plain `int` or `str`. The verifier reads the annotations, since it renumbers
positions, moves instants and renames requests. So a field that holds one of these must say so.
"""

from enum import Enum, auto
from typing import Annotated


class Meaning(Enum):
    POSITION = auto()
    INSTANT = auto()
    KEY = auto()
    REQUEST = auto()


Position = Annotated[int, Meaning.POSITION]
"""The `seq` of a ledger entry, or 0 for none."""
Instant = Annotated[int, Meaning.INSTANT]
"""Microseconds since 1970. A length of time is a plain `int`."""
Key = Annotated[str, Meaning.KEY]
"""The key of a row, or the beginning of one. Empty for none."""
RequestId = Annotated[str, Meaning.REQUEST]
