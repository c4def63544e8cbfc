"""A JSON Schema in a few words, for the person who must write a value that fits it."""

from collections.abc import Mapping
from typing import Any

from bt_exec.model.values.schemas import definition
from bt_exec.views.text import as_written

Schema = Mapping[str, Any]

DEEPEST = 4
"""A type may contain itself."""
_TYPES = {"string": "text", "boolean": "true | false"}
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


def shape(schema: Schema) -> str:
    """Such as `{"action": "keep" | "undo", "note"?: text}`, where `?` marks an optional field."""
    return _shape(schema, schema, DEEPEST)


def takes_only_text(schema: Schema) -> bool:
    return schema.get("type") == "string"


def _shape(schema: Schema, root: Schema, depth: int) -> str:
    def inner(part: Schema) -> str:
        return _shape(part, root, depth - 1) if depth else "..."

    match schema:
        case {"$ref": str(reference)}:
            return inner(definition(root, reference))
        case {"const": value}:
            return as_written(value)
        case {"enum": values}:
            return " | ".join(map(as_written, values))
        case {"anyOf": options} | {"oneOf": options}:
            return " | ".join(dict.fromkeys(_shape(each, root, depth) for each in options))
        case {"properties": fields}:
            marks = dict.fromkeys(schema.get("required", ()), "")
            parts = (f"{as_written(k)}{marks.get(k, '?')}: {inner(v)}" for k, v in fields.items())
            return f"{{{', '.join(parts)}}}"
        case {"additionalProperties": dict(values)}:
            return f"{{text: {inner(values)}, ...}}"
        case {"prefixItems": items}:
            return f"[{', '.join(map(inner, items))}]"
        case {"items": dict(item)}:
            return f"[{inner(item)}, ...]"
        case {"format": str(form)}:
            return form
        case {"type": str(kind)}:
            bounds = [f"{sign} {schema[name]}" for name, sign in _BOUNDS.items() if name in schema]
            return f"{_TYPES.get(kind, kind)} {' and '.join(bounds)}".rstrip()
    return "any JSON"
