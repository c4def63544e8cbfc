"""Any value as JSON data for the ledger. It never fails, and is the same on every replay."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time
from fractions import Fraction
from typing import Any

from pydantic_core import to_jsonable_python

from bt_exec.model.errors import NotStorable, brief
from bt_exec.model.exposure import SECRETS
from bt_exec.model.values.equality import is_numpy, parts
from bt_exec.model.values.exact import readable, undeclared
from bt_exec.model.values.secrets import MASK

DEEPEST = 6
MOST_ITEMS = 50
LONGEST_TEXT = 2_000
_FRACTION = re.compile(r"-?\d+(/\d+)?")


def shown(value: Any, depth: int = 0) -> Any:
    if type(value) is str:
        return brief(value, LONGEST_TEXT)
    if isinstance(value, SECRETS):
        return MASK
    if isinstance(value, Fraction):
        # As text, no reader could tell it from an id such as 2026/41.
        with suppress(OverflowError):
            return float(value)
    if is_numpy(value):
        return shown((value[:MOST_ITEMS] if value.ndim else value).tolist(), depth)
    if isinstance(value, bytes | datetime | time):
        with suppress(NotStorable):
            return shown(readable(undeclared(value)))
    if isinstance(value, set | frozenset):
        return sorted((shown(item, depth + 1) for item in value), key=repr)[:MOST_ITEMS]
    inner = parts(value)
    if inner is None:
        try:
            return to_jsonable_python(value, inf_nan_mode="strings")
        except Exception:
            # Not its repr, which may hold an address.
            inner = getattr(value, "__dict__", None)
    if not isinstance(inner, Mapping) or depth >= DEEPEST:
        return f"<{type(value).__name__}>"
    items = [(name, shown(inner[name], depth + 1)) for name in [*inner][:MOST_ITEMS]]
    if isinstance(value, list | tuple):
        return [item for _, item in items]
    return {brief(str(name), 200): item for name, item in items}


def is_shown_alike(stored: Any, again: Any) -> bool:
    """Whether `again` is `stored`, in which earlier releases have a Fraction as its text."""
    if type(stored) is str and type(again) is float and _FRACTION.fullmatch(stored):
        with suppress(ValueError, ArithmeticError):
            return float(Fraction(stored)) == again
    if type(stored) is type(again) is list and len(stored) == len(again):
        return all(map(is_shown_alike, stored, again))
    if type(stored) is type(again) is dict and [*stored] == [*again]:
        return all(map(is_shown_alike, stored.values(), again.values()))
    return type(stored) is type(again) and stored == again
