"""Settings that count toward a definition's version only where they are used."""

from dataclasses import field, fields
from typing import Any, TypeVar

T = TypeVar("T")


def optional(default: T) -> T:
    """A release that adds such a field leaves each unit's version, and so its replay, as it was."""
    return field(default=default, metadata={optional: True})


def unused(declaration: Any) -> set[str]:
    marked = (each for each in fields(declaration) if optional in each.metadata)
    return {each.name for each in marked if getattr(declaration, each.name) == each.default}
