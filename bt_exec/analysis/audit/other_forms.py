"""Notices calls in forms that an audit does not read, so that none passes in silence."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

_CALLS = ("toolcall", "tooluse", "functioncall", "toolinvocation")
_NAMES = ("name", "toolName", "tool_name", "tool", "function", "custom")
_IDS = ("id", "call_id", "toolCallId", "toolUseId")
_OFFERED = ("tools", "functions")


def holds_another_call(value: object, read: Container[str]) -> bool:
    """Logs often repeat a call in a second form, so those with an id in `read` do not count."""
    return any(
        not any(call.get(key) and str(call[key]) in read for key in _IDS)
        for call in _calls_in(value)
    )


def _calls_in(value: object) -> Iterator[Mapping[str, Any]]:
    todo: list[tuple[object, Any]] = [("", value)]
    while todo:
        key, part = todo.pop()
        part = dict(part) if isinstance(part, BaseModel) else part
        if isinstance(part, list | tuple):
            todo += [(key, each) for each in part]
        elif isinstance(part, Mapping):
            is_named = any(part.get(name) for name in _NAMES)
            if is_named and (_means_a_call(key) or _means_a_call(part.get("type"))):
                yield part
            else:
                todo += [each for each in part.items() if each[0] not in _OFFERED]


def _means_a_call(word: object) -> bool:
    plain = word.lower().replace("_", "").replace("-", "") if isinstance(word, str) else ""
    return plain.removesuffix("s").endswith(_CALLS)
