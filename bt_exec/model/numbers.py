"""Pydantic reads true as the number 1, and "NaN" as a float. From outside, either is a mistake."""

import math
import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails

_SUSPECT = re.compile(r'true|false|"\s*[+-]?(?i:nan|inf|[\d._]+e\+?\d{3}|\d{309})')


def require_real_numbers(text: str, validate: Callable[..., Any], **options: Any) -> None:
    """`validate` has accepted this JSON. Asked to be strict, it says what it converted."""
    if not _SUSPECT.search(text):
        return
    try:
        validate(text, strict=True, **options)
    except ValidationError as error:
        if faults := [*filter(None, map(_fault_in, error.errors()))]:
            raise ValidationError.from_exception_data(error.title, faults) from None


def _fault_in(conversion: ErrorDetails) -> InitErrorDetails | None:
    kind, given = conversion["type"], conversion["input"]
    if kind in ("int_type", "float_type") and isinstance(given, bool):
        return InitErrorDetails(type=kind, loc=conversion["loc"], input=given)
    if kind == "float_type" and isinstance(given, str) and not _is_finite(given):
        return InitErrorDetails(type="finite_number", loc=conversion["loc"], input=given)
    return None


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return True
