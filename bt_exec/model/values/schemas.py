"""Follows the `$ref`s of a JSON Schema."""

from collections.abc import Callable, Mapping
from typing import Any

Schema = dict[str, Any]

USERS_DATA = ("default", "const", "enum", "examples")
"""What these keywords hold is no schema, whatever it looks like."""


def definition(root: Mapping[str, Any], reference: str) -> Any:
    """Of a schema that pydantic wrote. One that is missing allows anything."""
    return root.get("$defs", {}).get(reference.rpartition("/")[2], {})


def inlined(
    root: Any,
    *,
    tidy: Callable[[Schema], Schema],
    recursion: Callable[[int, int], Any],
    look_up: Callable[[str], Any] | None = None,
) -> Any:
    """With each reference replaced by what it names. Every part goes through `tidy` first.

    Where a schema holds itself, `recursion` gives what stands for it, from its place among the
    references that are being followed and their number.
    """

    def walk(part: Any, followed: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [walk(each, followed) for each in part]
        if not isinstance(part, dict):
            return part
        target: Any = {}
        own: Schema = {}
        for keyword, value in tidy(part).items():
            if keyword == "$ref" and value in followed:
                target = recursion(followed.index(value), len(followed))
            elif keyword == "$ref" and isinstance(value, str):
                named = look_up(value) if look_up else definition(root, value)
                target = walk(named, (*followed, value))
            elif keyword == "properties" and isinstance(value, dict):
                own[keyword] = {name: walk(field, followed) for name, field in value.items()}
            elif keyword != "$defs":
                own[keyword] = value if keyword in USERS_DATA else walk(value, followed)
        return target | own if own else target

    return walk(root, ())
