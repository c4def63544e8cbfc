"""Keeps secrets out of what is shown.

Stored JSON has its secrets marked. JSON from outside is not yet typed, and may not even fit its
type. There a value is masked if it has the name of a secret, or if its type does not take it in
that place, since it may be a secret under a misspelt name. Names stay, to show the mistake.
"""

import json
from base64 import b64encode
from collections.abc import Callable, Set
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.model.cloudevent import decoded
from bt_exec.model.exposure import expose
from bt_exec.model.values.exact import TAG_IN_TEXT, readable, untagged
from bt_exec.model.values.form import ANYTHING, NOTHING, Form
from bt_exec.model.values.secrets import MASK, marked_in, masked
from bt_exec.model.values.unset import data_in

_ALL_MASKED = f'"{MASK}"'
_ATTRIBUTES = frozenset(
    {"specversion", "id", "source", "type", "time", "subject", "datacontenttype", "dataschema"}
    | {"traceparent", "tracestate"}
)


def shown(stored: str) -> Any:
    """Stored JSON as data that anyone may see."""
    if TAG_IN_TEXT in stored:
        return readable(from_json(masked(stored)))
    return None if stored == "null" else from_json(masked(stored))


def shown_to_people(stored: str) -> Any:
    """As `shown`, with infinity and NaN as words, since JSON would make them null."""
    return from_json(to_json(shown(stored), inf_nan_mode="strings"))


def opened(stored: str) -> Any:
    """Stored JSON as data for a user's function, with its secrets as plain text."""
    return untagged(data_in(expose(stored, marked_in)))


def masked_signal(text: str, names: Set[str], form_of: Callable[[str], Form]) -> str:
    """`names` are all the unit's, and `form_of` gives the form of a type of signal."""

    def hide(event: Any) -> Any:
        if not isinstance(event, _Members):
            return _hidden(event, NOTHING, names) if isinstance(event, list) else MASK
        kinds = {str(kind) for name, kind in event if name == "type"}
        form = form_of(kinds.pop()) if len(kinds) == 1 else NOTHING

        def member(name: str, part: Any) -> Any:
            if name == "data_base64" and isinstance(part, str):
                return _masked_base64(part, names, form)
            if isinstance(part, list):
                return _hidden(part, form if name == "data" else NOTHING, names)
            return _hidden(part, ANYTHING if name in _ATTRIBUTES else NOTHING, names)

        return _Members((n, MASK if n in names else member(n, part)) for n, part in event)

    return _rewritten(text, hide)


def masked_value(text: str, names: Set[str], form: Form) -> str:
    """`form` is that of the type that the answer or result should have."""
    return _rewritten(masked(text), lambda value: _hidden(value, form, names))


def _masked_base64(encoded: str, names: Set[str], form: Form) -> str:
    try:
        text = decoded(encoded)
    except ValueError:
        return MASK
    hidden = _rewritten(text, lambda v: _hidden(v, form if isinstance(v, list) else NOTHING, names))
    return b64encode(hidden.encode()).decode() if hidden != text else encoded


class _Members(list[tuple[str, Any]]):
    """An object's members, with any that are given twice."""


def _rewritten(text: str, hide: Callable[[Any], Any]) -> str:
    try:
        hidden = hide(value := json.loads(text, object_pairs_hook=_Members))
        return text if hidden == value else json.dumps(_as_data(hidden))
    except (ValueError, RecursionError):
        return _ALL_MASKED


def _hidden(value: Any, form: Form, names: Set[str]) -> Any:
    if value is None:
        return None
    if form.is_secret:
        return MASK
    if isinstance(value, _Members):
        return _Members(
            (name, MASK if name in names else _hidden(part, form.member(name), names))
            for name, part in value
        )
    if isinstance(value, list):
        return [_hidden(part, form.item, names) for part in value]
    return value if isinstance(value, bool) or form.takes(value) else MASK


def _as_data(value: Any) -> Any:
    if isinstance(value, _Members):
        return {name: _as_data(part) for name, part in value}
    return [*map(_as_data, value)] if isinstance(value, list) else value
