"""Keeps secrets out of the ledger.

An input that holds one is recorded with masks, and sealed whole in the state, where replay finds
it. JSON from outside is not yet typed, so there a secret is known by the name of its field.
"""

import json
from collections.abc import Set
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel.events import AnswerGiven, AttemptEnded, Event, SettleAsked, SignalReceived
from bt_exec.model.secrets import MASK, masked


def shown(stored: str) -> Any:
    """Stored JSON as data that anyone may see."""
    return from_json(masked(stored))


def without_secrets(event: Event, names: Set[str]) -> Event:
    match event:
        case SignalReceived():
            return replace(event, text=masked_by_name(event.text, names - {""}))
        case AnswerGiven():
            return replace(event, value=masked_by_name(event.value, names))
        case AttemptEnded() | SettleAsked() if not event.result.startswith("sha256:"):
            return replace(event, result=masked_by_name(masked(event.result), names))
    return event


def masked_by_name(text: str, names: Set[str]) -> str:
    if not names:
        return text
    try:
        value = json.loads(text, object_pairs_hook=_Members)
    except (ValueError, RecursionError):
        # Nobody can tell where in it a secret may be.
        return f'"{MASK}"'
    if "" in names and isinstance(value, str):
        return f'"{MASK}"'
    try:
        return json.dumps(_hidden(value, names)) if _has_any(value, names) else text
    except RecursionError:
        return f'"{MASK}"'


class _Members(list[tuple[str, Any]]):
    """An object's members, with any that are given twice."""


def _has_any(value: Any, names: Set[str]) -> bool:
    if isinstance(value, _Members):
        return any(name in names or _has_any(part, names) for name, part in value)
    return isinstance(value, list) and any(_has_any(part, names) for part in value)


def _hidden(value: Any, names: Set[str]) -> Any:
    if isinstance(value, _Members):
        return {name: MASK if name in names else _hidden(part, names) for name, part in value}
    return [_hidden(part, names) for part in value] if isinstance(value, list) else value
