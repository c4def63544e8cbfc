"""What a type takes at each place in its JSON, to tell where data from outside may hold a secret.

It reads pydantic's core schema, since a JSON schema has only one name for each field.
"""

import json
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache, cached_property
from typing import Any, TypeVar

from pydantic_core import SchemaValidator, ValidationError

from bt_exec.model.exposure import DEEPEST, expose, secrets_in
from bt_exec.model.values.secrets import is_secret, marked_in, secret_names

R = TypeVar("R")
Schema = dict[str, Any]

_CHECKED = frozenset(
    {"int", "float", "bool", "decimal", "fraction", "none"}
    | {"date", "time", "datetime", "timedelta", "uuid", "url"}
)
_SCALARS = _CHECKED | {"str", "bytes", "literal", "enum"}
_OBJECTS = frozenset({"model-fields", "typed-dict", "dataclass-args", "named-tuple"})
_MAPPINGS = frozenset({"dict", "ordered-dict"})
_ARRAYS = frozenset({"list", "set", "frozenset", "tuple", "generator", "deque"})
_UNDERSTOOD = _SCALARS | _OBJECTS | _MAPPINGS | _ARRAYS
_WITHIN = ("schema", "json_schema", "lax_schema")
_ANY: Schema = {"type": "any"}
_TEXT: Schema = {"type": "str"}


class Form:
    """All that may stand at one place. With no schemas, nothing is declared there."""

    def __init__(self, *schemas: Schema, whole: "Form | None" = None) -> None:
        self._schemas = schemas
        self._whole: Form = whole or self
        self._definitions: dict[str, Schema] = whole._definitions if whole else {}
        self._parts: dict[tuple[int, ...], Form] = whole._parts if whole else {}
        self._says_infinity = False

    @cached_property
    def secret_names(self) -> frozenset[str]:
        return secret_names(self._schemas)

    @cached_property
    def is_secret(self) -> bool:
        return any(secret_names(each) for each in self._options if each["type"] not in _UNDERSTOOD)

    def member(self, name: str) -> "Form":
        return self._members.get(name) or self._other_members

    @cached_property
    def item(self) -> "Form":
        found = [each.get("items_schema", _ANY) for each in self._of(_ARRAYS)]
        items = [item for each in found for item in (each if isinstance(each, list) else [each])]
        items += [field["schema"] for each in self._of({"named-tuple"}) for field in each["fields"]]
        return self._part([*items, *self._unknown])

    def takes(self, scalar: object) -> bool:
        """Whether it is declared. Only a type with secrets is doubted for a value that misfits."""
        if not self._whole.secret_names or self._unknown:
            return bool(self._schemas)
        return any(_fits(each, scalar) for each in self._of(_SCALARS))

    def allows_infinity(self, path: Sequence[int | str]) -> bool:
        """Whether the place at `path`, or a model on the way there, says so outright."""
        if self._options and self._says_infinity:
            return True
        if not path or not self._schemas:
            return False
        inner = self.item if isinstance(path[0], int) else self.member(path[0])
        # In a union, pydantic's path also names the choice.
        return (inner if inner._schemas else self).allows_infinity(path[1:])

    def watch(self, validate: Callable[[], R], given: object) -> R:
        """Validate, and expose the secrets. A validator that fails may quote misplaced ones too."""
        try:
            return expose(validate())
        except Exception:
            expose(given, self.suspects)
            raise
        finally:
            expose(given, self.secrets)

    def secrets(self, given: object) -> Iterator[object]:
        """What JSON text, or Python's data, has in the places of secrets."""
        return self._search(given, doubts=False)

    def suspects(self, given: object) -> Iterator[object]:
        """The same, and whatever it has in places that do not take it."""
        return self._search(given, doubts=True)

    def _search(self, given: object, *, doubts: bool) -> Iterator[object]:
        if isinstance(given, str):
            yield from marked_in(given)
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                doubts = False
        yield from self._found(given, doubts, DEEPEST)

    def _found(self, value: object, doubts: bool, depth: int) -> Iterator[object]:
        if self.is_secret or not depth:
            yield value
        elif isinstance(value, dict):
            for name, part in value.items():
                if doubts and name in self._whole.secret_names:
                    yield part
                yield from self.member(name)._found(part, doubts, depth - 1)
        elif isinstance(value, list | tuple):
            for part in value:
                yield from self.item._found(part, doubts, depth - 1)
        elif doubts and isinstance(value, str | int | float) and not self.takes(value):
            yield value
        else:
            yield from secrets_in(value)

    @cached_property
    def _options(self) -> list[Schema]:
        """The schemas without their wrappers, unions and references."""
        if self is self._whole:
            self._definitions.update(_definitions_in(self._schemas))
        options, waiting, seen = [], [*self._schemas], set()
        while waiting:
            if id(schema := waiting.pop()) not in seen:
                seen.add(id(schema))
                self._says_infinity |= bool(schema.get("config", schema).get("allow_inf_nan"))
                is_opaque = is_secret(schema) or schema["type"] == "json"
                inner = [] if is_opaque else self._within(schema)
                waiting += inner
                options += [] if inner else [schema]
        return options

    def _within(self, schema: Schema) -> list[Schema]:
        if "schema_ref" in schema:
            return [self._definitions.get(schema["schema_ref"], _ANY)]
        choices = schema.get("choices") or schema.get("steps") or ()
        inner = [*(choices.values() if isinstance(choices, dict) else choices)]
        inner += [schema[name] for name in _WITHIN if schema.get(name)]
        inner = [each[0] if isinstance(each, tuple) else each for each in inner]
        if schema["type"] in ("function-before", "function-wrap") and _is_scalar(inner[0]):
            # The validator may read any text as such a value.
            inner.append(_TEXT)
        config = schema.get("config", {})
        if config.get("extra_fields_behavior") == "allow" and not self._whole.secret_names:
            inner.append(_ANY)
        # A check of the class says nothing of the JSON.
        return [each for each in inner if isinstance(each, dict) and each["type"] != "is-instance"]

    def _of(self, kinds: Set[str]) -> list[Schema]:
        return [each for each in self._options if each["type"] in kinds]

    @cached_property
    def _unknown(self) -> list[Schema]:
        """A place of type Any, or of a type that is not understood here, takes everything."""
        is_open = any(each["type"] not in _UNDERSTOOD for each in self._options)
        return [_ANY] if is_open else []

    @cached_property
    def _members(self) -> dict[str, "Form"]:
        found: dict[str, list[Schema]] = {}
        for each in self._of(_OBJECTS):
            fields = each["fields"]
            named = fields.items() if isinstance(fields, dict) else ((f["name"], f) for f in fields)
            for name, field in named:
                for first, *rest in [[name], *_paths(field.get("validation_alias"))]:
                    found.setdefault(first, []).append(_at(rest, field["schema"]))
        return {name: self._part([*each, *self._others]) for name, each in found.items()}

    @cached_property
    def _others(self) -> list[Schema]:
        return [*(each.get("values_schema", _ANY) for each in self._of(_MAPPINGS)), *self._unknown]

    @cached_property
    def _other_members(self) -> "Form":
        return self._part(self._others)

    def _part(self, schemas: Sequence[Schema]) -> "Form":
        """One for each set of schemas, so that a recursive type has only so many."""
        distinct = {id(schema): schema for schema in schemas}
        if (key := tuple(distinct)) not in self._parts:
            self._parts[key] = Form(*distinct.values(), whole=self._whole)
        return self._parts[key]


NOTHING = Form()
ANYTHING = Form(_ANY)


def _definitions_in(schema: Any) -> Iterator[tuple[str, Schema]]:
    if isinstance(schema, dict):
        is_schema = isinstance(schema.get("type"), str)
        if is_schema and "ref" in schema:
            yield schema["ref"], schema
        skipped = ("default", "metadata") if is_schema else ()
        schema = [part for name, part in schema.items() if name not in skipped]
    for part in schema if isinstance(schema, list | tuple) else ():
        yield from _definitions_in(part)


def _paths(alias: Any) -> list[list[Any]]:
    """An alias is a name, a path, or a choice of paths."""
    if not alias or isinstance(alias, str):
        return [[alias]] if alias else []
    return [*alias] if isinstance(alias[0], list) else [alias]


def _at(path: list[Any], schema: Schema) -> Schema:
    for step in reversed(path):
        if isinstance(step, int):
            schema = {"type": "list", "items_schema": schema}
        else:
            schema = {"type": "typed-dict", "fields": {step: {"schema": schema}}}
    return schema


def _is_scalar(schema: Schema) -> bool:
    return (schema["schema"] if schema["type"] == "nullable" else schema)["type"] in _SCALARS


def _fits(schema: Schema, scalar: object) -> bool:
    if schema["type"] in ("literal", "enum"):
        choices = schema.get("expected") or schema["members"]
        return scalar in [getattr(each, "value", each) for each in choices]
    if schema["type"] not in _CHECKED:
        return isinstance(scalar, str)
    try:
        _validator(schema["type"]).validate_python(scalar)
    except ValidationError:
        return False
    return True


@cache
def _validator(kind: Any) -> SchemaValidator:
    return SchemaValidator({"type": kind})
