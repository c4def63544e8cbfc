"""The values of numpy's that pydantic would change on the way to Python's types.

It takes a whole number through a float, a timedelta64 as seconds, and a masked item as NaN.
"""

import sys
from typing import Any

from bt_exec.model.values.equality import parts

_EXACT_IN_A_FLOAT = 2**53
_DEEPEST = 24


def as_pythons(value: Any, depth: int = 0) -> Any:
    """With Python's own in place of those. If it holds none, the very same object."""
    if (numpy := sys.modules.get("numpy")) is None or depth > _DEEPEST:
        return value
    if type(value) in (dict, list, tuple):
        old = [*value.values()] if type(value) is dict else value
        new = [as_pythons(part, depth + 1) for part in old]
        if all(one is other for one, other in zip(new, old, strict=True)):
            return value
        return dict(zip(value, new, strict=True)) if type(value) is dict else type(value)(new)
    if not isinstance(value, numpy.ndarray | numpy.generic):
        return value
    if value.dtype.kind == "m":
        exact = value.astype("m8[us]")
        # What is finer than a timedelta can hold fits no type of Python's.
        return exact.tolist() if (exact == value).all() else repr(value)
    is_large = value.dtype.kind in "iu" and (
        (abs(value.astype(float)) >= _EXACT_IN_A_FLOAT).any()
        if value.ndim
        else abs(value.tolist() or 0) >= _EXACT_IN_A_FLOAT
    )
    return value.tolist() if is_large or type(value).__name__ == "MaskedArray" else value


def holds_what_would_change(value: Any, depth: int = 0) -> bool:
    if (inner := parts(value)) is None or depth > _DEEPEST:
        return as_pythons(value) is not value
    return any(holds_what_would_change(part, depth + 1) for part in inner.values())
