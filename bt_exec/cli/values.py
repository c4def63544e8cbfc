"""Reads the values and times that are typed on the command line."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json

from bt_exec.cli.exits import WrongCall
from bt_exec.model.cloudevent import exact_number
from bt_exec.model.errors import brief
from bt_exec.views.shapes import shape, takes_only_text


def value_of(text: str, schema: Mapping[str, Any]) -> object:
    """JSON, or else the text itself. Where only a string will do, `42` and `true` are text too."""
    try:
        # Stricter than `json`, about NaN, depth and broken surrogates.
        from_json(text.encode(), allow_inf_nan=False)
    except UnicodeEncodeError:
        raise WrongCall("VALUE is not UTF-8.") from None
    except ValueError as error:
        if schema.get("type") in ("object", "array"):
            raise WrongCall(f"VALUE is not JSON: {error}. Give {shape(schema)}.") from None
        return text
    value = json.loads(text, parse_float=_exactly)
    return text if takes_only_text(schema) and not isinstance(value, str) else value


def changes_in(sets: list[str], schema: Mapping[str, Any]) -> dict[str, object]:
    """Digits stay as typed where text will do, so that 700.10 keeps its last and 0042 its first."""
    changes: dict[str, object] = {}
    for name, sign, text in (each.partition("=") for each in sets):
        if not sign or name in changes:
            raise WrongCall("--set takes NAME=VALUE, with each name once.")
        field = schema.get("properties", {}).get(name, {})
        value, types = value_of(text, field), {each.get("type") for each in field.get("anyOf", ())}
        is_text = "string" in types and "integer" not in types and type(value) in (int, float)
        changes[name] = text if is_text else value
    return changes


def time_of(text: str, option: str) -> datetime:
    """With no offset it is UTC, as every time that a command prints is."""
    try:
        time = datetime.fromisoformat(text.upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        advice = "Give a date or a time, such as 2026-03-02 or 2026-03-02T09:00:00Z."
        raise WrongCall(f"{option} is '{brief(text, 40)}'. {advice}") from None


def _exactly(digits: str) -> float | str:
    """A number that a float would round travels as text, which every numeric type accepts."""
    try:
        return number if isinstance(number := exact_number(digits), float) else digits
    except (ValueError, ArithmeticError):
        return digits
