"""What a check has to say."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    """Only an error fails the check."""

    check: str
    where: str
    message: str
    level: Literal["error", "note"] = "error"
