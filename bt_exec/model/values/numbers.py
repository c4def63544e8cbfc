"""Pydantic reads true as the number 1, and "NaN" as a float. From outside, either is a mistake.

So is "Infinity", unless the field or its model says `allow_inf_nan=True`.
"""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails

from bt_exec.model.cloudevent import exact_number
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.exact import TAG_IN_TEXT
from bt_exec.model.values.form import Form

_MANY_DIGITS = re.compile(r"[\d.]{16}|\d[eE][+-]?\d{3}")
_SUSPECT = re.compile(r'true|false|"\s*[+-]?(?i:nan|inf|[\d._]+e\+?\d{3}|\d{309})')


def with_all_digits(text: str) -> Any:
    """JSON data with a Decimal for each number that a float would round. None if there is none."""
    rounded = []

    def number(digits: str) -> float | Decimal:
        if isinstance(value := exact_number(digits), Decimal):
            rounded.append(value)
        return value

    if _MANY_DIGITS.search(text) and not is_the_first_edition():
        with suppress(ValueError, ArithmeticError, RecursionError):
            data = json.loads(text, parse_float=number)
            return data if rounded else None
    return None


def require_real_numbers(
    text: str, validate: Callable[..., Any], form: Form, **options: Any
) -> None:
    """`validate` has accepted this JSON. Asked to be strict, it says what it converted."""
    if not _SUSPECT.search(text):
        return
    try:
        validate(text, strict=True, **options)
    except ValidationError as error:
        if faults := [fault for each in error.errors() if (fault := _fault_in(each, form))]:
            raise ValidationError.from_exception_data(error.title, faults) from None
    except Exception:
        # A validator has met a tag, where `validate`'s caller had put the value.
        if TAG_IN_TEXT not in text:
            raise


def _fault_in(conversion: ErrorDetails, form: Form) -> InitErrorDetails | None:
    kind, given = conversion["type"], conversion["input"]
    if kind in ("int_type", "float_type") and isinstance(given, bool):
        return InitErrorDetails(type=kind, loc=conversion["loc"], input=given)
    if kind == "float_type" and isinstance(given, str) and not _is_finite(given):
        if math.isinf(float(given)) and form.allows_infinity(conversion["loc"]):
            return None
        return InitErrorDetails(type="finite_number", loc=conversion["loc"], input=given)
    return None


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return True
