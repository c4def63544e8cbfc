"""Finds the safe arguments that are nearest to unsafe ones, on the line toward a refuge."""

import math
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.model.tool import Tool

PRECISION = 2**-16
MOST_HALVINGS = 64


def nearest_safe(
    tool: Tool, unsafe: BaseModel, refuge: BaseModel, is_safe: Callable[[BaseModel], bool]
) -> BaseModel | None:
    """By bisection, so what it returns is safe even where the safe set is not convex."""
    if not is_safe(refuge):
        return None
    best, safe_share, unsafe_share = refuge, Fraction(0), Fraction(1)
    for _ in range(MOST_HALVINGS):
        if unsafe_share - safe_share <= safe_share * PRECISION:
            break
        share = (safe_share + unsafe_share) / 2
        try:
            tried = tool.arguments.validate(_between(vars(refuge), vars(unsafe), share))
        except ValidationError:
            tried = None
        if tried is not None and is_safe(tried):
            best, safe_share = tried, share
        else:
            unsafe_share = share
    return best


def _between(start: Any, end: Any, share: Fraction) -> Any:
    """Numbers move that share of the way, whole ones in whole steps. All else stays at `start`."""
    if isinstance(start, BaseModel) and type(end) is type(start):
        return start.model_copy(update=_between(vars(start), vars(end), share))
    if isinstance(start, dict) and isinstance(end, dict) and start.keys() == end.keys():
        return {name: _between(part, end[name], share) for name, part in start.items()}
    if type(start) in (list, tuple) and type(end) is type(start) and len(start) == len(end):
        return type(start)(_between(*pair, share) for pair in zip(start, end, strict=True))
    if hasattr(start, "astype") and start.shape == getattr(end, "shape", None):
        # Of an array or a scalar, this is an array that may be written.
        moved = start[...].copy()
        moved[...] = _between(start.tolist(), end.tolist(), share)
        return moved if type(start) is type(moved) else moved[()]
    if not (_is_a_number(start) and _is_a_number(end)):
        return start
    if isinstance(start, Decimal) and isinstance(end, Decimal):
        # No finer than it was given, or money would come in fractions of a cent.
        step = Decimal(1).scaleb(min(int(each.as_tuple().exponent) for each in (start, end)))
        return start + math.trunc(Fraction((end - start) / step) * share) * step
    if isinstance(start, int) and isinstance(end, int):
        return start + math.trunc((end - start) * share)
    return start + (end - start) * share


def _is_a_number(value: object) -> bool:
    is_numeric = isinstance(value, int | float | Decimal | Fraction)
    return is_numeric and not isinstance(value, bool | Enum)
