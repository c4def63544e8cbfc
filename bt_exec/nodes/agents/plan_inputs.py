"""A task's input, such as "find.lines.0.item": another task's id, and a path into its result."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_LONGEST_ID = 80


def possible_sources(reference: str) -> list[str]:
    """An id may have dots of its own. The longest comes first."""
    ends = range(min(len(reference), _LONGEST_ID), 0, -1)
    return [reference[:end] for end in ends if reference[end : end + 1] in ("", ".")]


def source_of(reference: str, ids: Container[str]) -> tuple[str, list[str]]:
    """The task that an input names, and the path into its result."""
    known = (id for id in possible_sources(reference) if id in ids)
    source = next(known, reference.partition(".")[0])
    return source, reference[len(source) :].split(".")[1:]


def value_at(path: Sequence[str], data: Any, result: object) -> Any:
    """A part of `data`, which is `result` as stored. Raises KeyError if there is none."""
    for step in path:
        name = stored_name(type(result), step)
        data, result = _parts(data)[name], _parts(result).get(name)
    return data


def stored_name(kind: Any, field: str) -> str:
    """A planner knows a field by its name in the schema, which may be an alias."""
    fields = kind.model_fields if type(kind) is type(BaseModel) else {}
    known = ((name, (f.validation_alias, f.serialization_alias)) for name, f in fields.items())
    return next((name for name, aliases in known if field in aliases), field)


def types_at(path: Sequence[str], root: Schema) -> set[str]:
    """JSON's types that a part may have, or "any". None, if the schema has no such part."""
    options = [*_options(root, root)]
    for step in path:
        parts = (_part(option, step) for option in options)
        # Options that lead to the same part are one, or a long path would multiply them.
        found = {id(each): each for part in parts for each in _options(part, root)}
        options = [*found.values()]
    return {kind for option in options for kind in _types(option)}


def _parts(value: object) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        return {str(index): part for index, part in enumerate(value)}
    return dict(value) if isinstance(value, dict | BaseModel) else {}


def _part(schema: Schema, step: str) -> Schema | bool:
    kinds = _types(schema)
    part: Schema | bool = "any" in kinds
    if "properties" in schema:
        part = schema["properties"].get(step, schema.get("additionalProperties", False))
    elif "object" in kinds:
        part = schema.get("additionalProperties", True)
    elif "array" in kinds and step.isdecimal():
        part = schema.get("items", True)
    return part


def _options(schema: Schema | bool, root: Schema) -> Iterator[Schema]:
    """True is the schema that anything fits, and False the one that nothing does."""
    if schema is not False:
        whole = _resolved(schema, root)
        yield from (_resolved(option, root) for option in whole.get("anyOf", [whole]))


def _resolved(schema: Schema | bool, root: Schema) -> Schema:
    if isinstance(schema, dict) and "$ref" in schema:
        schema = root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], True)
    return schema if isinstance(schema, dict) else {}


def _types(schema: Schema) -> set[str]:
    kinds = schema.get("type", "any")
    return {kinds} if isinstance(kinds, str) else set(kinds)
