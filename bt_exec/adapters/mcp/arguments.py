"""A tool's JSON Schema as a pydantic model, so that the gate checks arguments before they go out.

The model has a field for each property, which rules and `Act` can read. The schema itself does
the validating, so none of its keywords is lost in translation.
"""

import json
import keyword
import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    create_model,
    model_serializer,
    model_validator,
)
from pydantic_core import to_jsonable_python
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from bt_exec.adapters.mcp.patterns import Schema, validators_for
from bt_exec.model.errors import DefinitionError, brief
from bt_exec.model.values.schemas import inlined
from bt_exec.model.values.secrets import holds_secret

_ADMITS_MORE = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf")


class _Arguments(BaseModel, validate_by_name=True, protected_namespaces=()):
    _validator: ClassVar[Any]
    _shown: ClassVar[Schema]

    @model_validator(mode="after")
    def _fits_the_schema(self) -> Self:
        fields = type(self).model_fields
        # Or a rule would judge one of the two values, and the server get the other.
        if twice := (self.model_extra or {}).keys() & {
            *fields,
            *(f.alias for f in fields.values()),
        }:
            raise ValueError(f"{min(twice)} is given twice")
        data = as_sent(self)
        json.dumps(data, allow_nan=False)
        if problem := best_match(self._validator.iter_errors(data)):
            place = ".".join(map(str, problem.absolute_path))
            raise ValueError(brief(f"{place}: {problem.message}" if place else problem.message))
        return self

    @model_serializer(mode="wrap")
    def _only_what_was_given(self, dump: Callable[[Self], Schema]) -> Schema:
        """To a server, null and absent differ, and they must still differ after a restart."""
        unset = [
            (n, f) for n, f in type(self).model_fields.items() if n not in self.model_fields_set
        ]
        absent = {label for name, field in unset for label in (name, field.alias)}
        return {name: value for name, value in dump(self).items() if name not in absent}

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> Schema:
        shown: Schema = json.loads(json.dumps(cls._shown))
        return shown


def as_sent(arguments: BaseModel) -> Schema:
    return arguments.model_dump(mode="python", by_alias=True)


def arguments_model(name: str, schema: Schema, hidden: str | None) -> type[BaseModel]:
    """The property `hidden` is filled in when the call is sent, so nobody may give it."""
    try:
        validator_of = validators_for(schema)
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        shown = _without(_inlined(schema, resolver), hidden)
    except (SchemaError, Unresolvable) as error:
        cause = error.message if isinstance(error, SchemaError) else f"it refers to {error.ref}"
        raise DefinitionError(f"tool {name}: its schema cannot be used: {brief(cause)}.") from None
    validator = validator_of(_without(schema, hidden))
    properties = shown.get("properties", {})
    fields: dict[str, Any] = {}
    for label, part in properties.items():
        fits = partial(_as_json, validator_of(part).is_valid)
        default = part.get("default") if isinstance(part, dict) else None
        fields[_field_name(label, {*properties, *fields})] = (
            Annotated[Any, BeforeValidator(fits)],
            Field(... if label in shown.get("required", ()) else default, alias=label),
        )
    is_open = any(shown.get(word, False) is not False for word in _ADMITS_MORE)
    model = create_model(
        f"{name}_arguments",
        __base__=_Arguments,
        __cls_kwargs__={"extra": "allow" if is_open else "forbid"},
        **fields,
    )
    model._validator, model._shown = validator, shown
    return model


def _field_name(label: str, taken: Collection[str]) -> str:
    if _can_be_a_field(label):
        return label
    name = re.sub(r"\W", "_", label, flags=re.ASCII).lstrip("_")
    name = name if name[:1].isalpha() else f"field_{name}"
    while name in taken or not _can_be_a_field(name):
        name += "_"
    return name


def _can_be_a_field(name: str) -> bool:
    is_reserved = keyword.iskeyword(name) or name in dir(BaseModel) or name == "Config"
    return name.isidentifier() and not (is_reserved or name.startswith("_"))


def _as_json(fits: Callable[[Any], bool], value: Any) -> Any:
    """A Decimal goes as text, or as a number where the schema will not have text."""
    if holds_secret(value):
        raise ValueError("a secret would go out as stars. Give it to the server in env=")
    plain = to_jsonable_python(value)
    return plain if fits(plain) else to_jsonable_python(_with_numbers(value))


def _with_numbers(value: Any) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    if isinstance(value, dict):
        return {name: _with_numbers(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_with_numbers, value)]
    if isinstance(value, Decimal) and value.is_finite():
        number = int(value) if value == value.to_integral_value() else float(value)
        return number if Decimal(repr(number)) == value else value
    return value


def _without(schema: Schema, hidden: str | None) -> Schema:
    if hidden is None:
        return schema
    return schema | {
        "properties": {
            name: part for name, part in schema.get("properties", {}).items() if name != hidden
        },
        "required": [name for name in schema.get("required", ()) if name != hidden],
    }


def _inlined(schema: Schema, resolver: Any) -> Any:
    """For showing. Where a schema holds itself, the inner one is shown as anything."""

    def look_up(reference: str) -> Any:
        target = resolver.lookup(reference).contents
        return target if isinstance(target, dict) else {} if target is True else {"not": {}}

    def tidy(part: Schema) -> Schema:
        return {word: part[word] for word in part if word not in ("definitions", "discriminator")}

    return inlined(schema, tidy=tidy, recursion=lambda *_: {}, look_up=look_up)
