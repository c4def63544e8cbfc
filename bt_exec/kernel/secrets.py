"""Keeps secrets out of what is shown.

Stored JSON has its secrets marked. JSON from outside is not yet typed, and may not even fit its
type, so there a secret is known by the name of its field.
"""

import json
from collections.abc import Set
from typing import Any

from pydantic_core import from_json

from bt_exec.model.secrets import MASK, WHOLE, masked

_ALL_MASKED = f'"{MASK}"'


def shown(stored: str) -> Any:
    """Stored JSON as data that anyone may see."""
    return None if stored == "null" else from_json(masked(stored))


def masked_signal(text: str, names: Set[str]) -> str:
    """Data that is encoded once more has no fields to go by, so all of it is masked."""
    event = _parsed(text)
    if not isinstance(event, list):
        return _ALL_MASKED
    members = event if isinstance(event, _Members) else []
    encoded = {name for name, part in members if name == "data" and isinstance(part, str)}
    return _masked_by_name(text, event, {*names, *encoded, "data_base64"})


def masked_value(text: str, names: Set[str], expected: Set[str]) -> str:
    """`names` are all the unit's, and `expected` those of the type that the value should have."""
    value = _parsed(text := masked(text))
    is_shapeless = bool(expected) and not isinstance(value, list)
    if value is not None and (WHOLE in expected or is_shapeless):
        return _ALL_MASKED
    return _ALL_MASKED if value is _UNREADABLE else _masked_by_name(text, value, names)


class _Members(list[tuple[str, Any]]):
    """An object's members, with any that are given twice."""


_UNREADABLE = object()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_Members)
    except (ValueError, RecursionError):
        return _UNREADABLE


def _masked_by_name(text: str, value: Any, names: Set[str]) -> str:
    try:
        return json.dumps(_hidden(value, names)) if _has_any(value, names) else text
    except RecursionError:
        return _ALL_MASKED


def _has_any(value: Any, names: Set[str]) -> bool:
    if isinstance(value, _Members):
        return any(name in names or _has_any(part, names) for name, part in value)
    return isinstance(value, list) and any(_has_any(part, names) for part in value)


def _hidden(value: Any, names: Set[str]) -> Any:
    if isinstance(value, _Members):
        return {name: MASK if name in names else _hidden(part, names) for name, part in value}
    return [_hidden(part, names) for part in value] if isinstance(value, list) else value
