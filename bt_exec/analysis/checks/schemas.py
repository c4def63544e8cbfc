"""JSON schemas for people to review: self-contained, and the same in every process."""

from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from bt_exec.model.values.schemas import inlined

_LIMITS = ("gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places")


class _Stable(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Pydantic's own form is a pattern that differs between its releases."""
        limits = {name: str(value) for name, value in schema.items() if name in _LIMITS}
        return {"type": "decimal", **limits}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def readable_schema(annotation: Any) -> Any:
    """Class names are left out, so renaming one is no drift."""
    try:
        schema = TypeAdapter(annotation).json_schema(schema_generator=_Stable)
    except PydanticUserError:
        return {}
    return inlined(schema, tidy=_steady, recursion=lambda place, of: {"recursive": of - place})


def _steady(schema: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for keyword, part in schema.items():
        if keyword == "discriminator":
            plain[keyword] = part["propertyName"] if isinstance(part, dict) else part
        elif keyword == "required" or (keyword == "default" and _is_a_set(schema, part)):
            plain[keyword] = sorted(part, key=repr)
        elif keyword != "title":
            plain[keyword] = part
    return plain


def _is_a_set(schema: dict[str, Any], default: object) -> bool:
    choices = schema.get("anyOf", [schema])
    return isinstance(default, list) and any(choice.get("uniqueItems") for choice in choices)
