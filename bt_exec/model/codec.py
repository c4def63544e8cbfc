"""Typed values to JSON and back, with proof that nothing changed on the way (law 7)."""

import dataclasses
import hashlib
import json
from collections import deque
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Literal, cast

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from bt_exec.model.errors import DefinitionError, NotStorable, brief, describe
from bt_exec.model.exposure import cleared, expose
from bt_exec.model.form import Form
from bt_exec.model.numbers import require_real_numbers
from bt_exec.model.secrets import holds_secret, marked_in, marked_json

_EXACT_IN_JSON = (str, bool, int, type(None))
# The commonest values that have no parts, which spares them the slower questions.
_WITHOUT_NAN = frozenset({*_EXACT_IN_JSON, Fraction, datetime, date, timedelta, bytes})
_WITHOUT_PARTS = _WITHOUT_NAN | {float, Decimal}


class Codec:
    """Stores values of one declared type. `label` names them in errors."""

    def __init__(self, annotation: Any, label: str) -> None:
        self.label = label
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self._adapter.rebuild()
            schema = repr(self._adapter.core_schema)
        except (PydanticUserError, NameError, TypeError) as error:
            cause = str(error).split(". ")[0].splitlines()[0]
            raise DefinitionError(
                f"{label}: {cause}. Use a type that pydantic can store."
            ) from None
        if "'is-instance'" in schema and "json-or-python" not in schema:
            raise DefinitionError(
                f"{label}{_arbitrary_field(annotation)} has an arbitrary type. "
                "Use a type that pydantic can store."
            )
        self._validator, self._serializer = self._adapter.validator, self._adapter.serializer
        self._plain = _plain_fields(annotation)
        self._annotation = type(None) if annotation is None else annotation
        self._keeps_extras = "behavior': 'allow'" in schema
        self._has_sets = "set'" in schema
        self._has_secrets = "Secret" in schema or "_secret" in schema

    def validate(self, value: object) -> Any:
        if self._has_secrets:
            validate = partial(self._validator.validate_python, value, by_name=True)
            return self.form.watch(validate, value)
        return self._validator.validate_python(value, by_name=True)

    def load(self, text: str) -> Any:
        if self._has_secrets:
            load = partial(self._validator.validate_json, text, by_name=True, by_alias=False)
            return self.form.watch(load, text)
        try:
            return self._validator.validate_json(text, by_name=True, by_alias=False)
        except Exception:
            # Earlier code may have stored a secret here.
            expose(text, marked_in)
            raise

    def parse(self, text: str, extra: Literal["forbid"] | None = None) -> Any:
        """JSON from outside, which follows `schema` and so may use aliases."""
        parse = partial(self._validator.validate_json, text, by_name=True, extra=extra)
        value = self.form.watch(parse, text) if self._has_secrets else parse()
        require_real_numbers(text, self._validator.validate_json, by_name=True)
        return value

    def stored(self, text: str) -> str:
        """A person's JSON, as `load` takes it. A misspelt member is refused, not ignored."""
        return self.dump(self.parse(text, None if self._keeps_extras else "forbid"))

    def dump(self, value: object) -> str:
        """JSON that `load` turns back into `value`, or NotStorable naming the field."""
        try:
            if self._is_plain(value):
                return self._serializer.to_json(value, by_alias=False).decode()
            text = self.dump_unchecked(value)
        except Exception as error:
            expose(value)
            field = _unserialisable(value, self.label)
            raise NotStorable(f"{field} cannot be stored: {describe(error)}") from None
        try:
            problem = difference(value, self.load(text), self.label)
        except ValidationError as error:
            problem = f"{self.label} does not fit its declared type: {describe(error)}"
        if problem:
            raise NotStorable(cleared(problem))
        return text

    def dump_unchecked(self, value: object) -> str:
        plain = self._serializer.to_python(
            value, mode="json", round_trip=True, warnings=False, by_alias=False
        )
        if self._has_secrets and holds_secret(value):
            return marked_json(value, plain)
        if self._has_sets:
            plain = _sort_sets(value, plain)
        return to_json(plain, inf_nan_mode="constants").decode()

    def _is_plain(self, value: object) -> bool:
        """Whether it is sure to come back the same, so that the proof can be skipped."""
        if self._plain is None or type(value) is not self._annotation:
            return False
        return not self._plain or self._plain == [*map(type, vars(value).values())]

    @cached_property
    def schema(self) -> dict[str, Any]:
        try:
            return self._adapter.json_schema()
        except PydanticUserError:
            return {}

    @cached_property
    def form(self) -> Form:
        return Form(cast(dict[str, Any], self._adapter.core_schema))

    @cached_property
    def secret_names(self) -> frozenset[str]:
        return self.form.secret_names if self._has_secrets else frozenset()

    @cached_property
    def shape(self) -> str:
        return _digest(self.schema)


def _plain_fields(annotation: Any) -> list[Any] | None:
    """The types of a model's fields, if JSON holds them exactly and no user code sees them."""
    if annotation is None or annotation in _EXACT_IN_JSON:
        return []
    if type(annotation) is not type(BaseModel) or annotation.__private_attributes__:
        return None
    fields = annotation.model_fields.values()
    has_hooks = (
        any(map(len, (parts(annotation.__pydantic_decorators__) or {}).values()))
        or annotation.__pydantic_post_init__
    )
    is_exact = all(f.annotation in _EXACT_IN_JSON and not (f.metadata or f.exclude) for f in fields)
    if has_hooks or annotation.model_config not in ({}, {"extra": "forbid"}) or not is_exact:
        return None
    return [field.annotation for field in fields]


def as_json(value: object, *, by_alias: bool = False) -> str:
    """A value of no declared type as JSON, with its secrets whole."""
    if holds_secret(value):
        return marked_json(value, to_jsonable_python(value, by_alias=by_alias))
    return to_json(value, by_alias=by_alias).decode()


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    try:
        return model.model_json_schema()
    except PydanticUserError:
        return {}


def shape_of(model: type[BaseModel]) -> str:
    return _digest(schema_of(model))


def _digest(schema: dict[str, Any]) -> str:
    """Class names and docstrings do not affect it."""
    bare = _bare(schema, schema.get("$defs", {}), ())
    return hashlib.sha256(json.dumps(bare, sort_keys=True).encode()).hexdigest()[:12]


def parts(value: object) -> Mapping[Any, Any] | None:
    """The fields, rows or items of a container, by name. None for anything else."""
    if type(value) in _WITHOUT_PARTS:
        return None
    if isinstance(value, BaseModel):
        fields, names = vars(value), type(value).__pydantic_fields__
        if [*fields] != [*names]:
            fields = {name: fields.get(name) for name in names}
        extra, private = value.__pydantic_extra__, value.__pydantic_private__
        return fields | (extra or {}) | (private or {}) if extra or private else fields
    if isinstance(value, (list, tuple, deque)):
        return dict(enumerate(value))
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def difference(before: Any, after: Any, path: str) -> str | None:
    """Where two values differ in value or type, in words. A whole number may widen."""
    kind = type(before)
    if kind is not type(after):
        if kind is int and isinstance(after, float | Decimal) and before == after:
            return None
    elif kind is datetime:
        # In the repeated hour of autumn, == is false across zones even for one instant.
        if before.utcoffset() == after.utcoffset() and not before - after:
            return None
    elif (old := parts(before)) is not None:
        new = parts(after) or {}
        if _typed(old) == _typed(new) and _bound(before) == _bound(after):
            for name, part in old.items():
                if found := difference(part, new[name], f"{path}.{name}"):
                    return found
            return None
    elif kind in (set, frozenset):
        if _typed(before) == _typed(after):
            return None
    elif before == after or (is_nan(before) and is_nan(after)):
        return None
    return (
        f"{path} is {brief(repr(before), 60)} but would come back from the store as "
        f"{brief(repr(after), 60)}. Declare its exact type."
    )


def canonical(key: Any) -> Any:
    """One spelling for all keys that are equal, such as 1.5 and 1.50."""
    if isinstance(key, Decimal) and key.is_finite():
        digits = format(key, "f")
        return Decimal(digits.rstrip("0") if "." in digits else digits) or Decimal(0)
    if isinstance(key, datetime) and key.utcoffset() is not None:
        return key.astimezone(UTC)
    return tuple(map(canonical, key)) if type(key) is tuple else key


def is_nan(value: object) -> bool:
    return (
        value.is_nan()
        if isinstance(value, Decimal)
        else isinstance(value, float) and value != value
    )


def holds_nan(value: Any, depth: int = 0) -> bool:
    """Looks into containers, arrays and the attributes of plain objects."""
    if (kind := type(value)) in _WITHOUT_PARTS:
        return kind not in _WITHOUT_NAN and is_nan(value)
    if isinstance(value, (str, int, Enum, type)) or depth > 20:
        return False
    if not isinstance(value, BaseModel) and hasattr(value, "tolist"):
        value = value.tolist()
    inner = parts([*value] if isinstance(value, (set, frozenset)) else value)
    if inner is None:
        if is_nan(value):
            return True
        inner = getattr(value, "__dict__", {})
    return any(map(holds_nan, inner.values(), repeat(depth + 1)))


def _arbitrary_field(model: Any) -> str:
    for name, info in getattr(model, "model_fields", {}).items():
        try:
            TypeAdapter(info.annotation)
        except PydanticUserError:
            return f".{name}"
    return ""


def _bound(container: object) -> int | None:
    return container.maxlen if isinstance(container, deque) else None


def _typed(items: Any) -> set[tuple[type, Any]]:
    return set(zip(map(type, items), items, strict=True))


def _unserialisable(value: object, path: str, depth: int = 0) -> str:
    for name, part in (parts(value) or {}).items() if depth < 20 else ():
        try:
            to_json(part)
        except Exception:
            return _unserialisable(part, f"{path}.{name}", depth + 1)
    return path


def _sort_sets(value: object, plain: Any) -> Any:
    """Order sets, whose iteration order differs between processes, so that replay is exact."""
    if isinstance(value, set | frozenset) and isinstance(plain, list):
        return sorted(map(_sort_sets, value, plain), key=repr)
    inner = parts(value)
    if inner is None:
        return plain
    if isinstance(plain, list) and len(plain) == len(inner):
        return list(map(_sort_sets, inner.values(), plain))
    if isinstance(plain, dict):
        matching = dict(zip(plain, inner.values(), strict=False))
        originals = matching if isinstance(value, Mapping) else inner
        return {name: _sort_sets(originals.get(name), part) for name, part in plain.items()}
    return plain


def _bare(schema: Any, definitions: dict[str, Any], open_refs: tuple[str, ...]) -> Any:
    if isinstance(schema, list):
        return [_bare(part, definitions, open_refs) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):
        name = reference.rpartition("/")[2]
        if name in open_refs:
            return open_refs.index(name)
        return _bare(definitions.get(name), definitions, (*open_refs, name))
    schema, bare = _as_any_pydantic_writes_it(schema), dict[str, Any]()
    for keyword, part in schema.items():
        if keyword == "properties":
            bare[keyword] = {n: _bare(field, definitions, open_refs) for n, field in part.items()}
        elif keyword == "required":
            bare[keyword] = sorted(part)
        elif keyword not in ("title", "description", "examples", "default", "$defs"):
            bare[keyword] = _bare(part, definitions, open_refs)
    return bare


def _as_any_pydantic_writes_it(schema: dict[str, Any]) -> dict[str, Any]:
    """Its releases differ on Decimal and Fraction, and upgrading it must park no run."""
    if str(schema.get("pattern")).startswith("^(?!^[-+.]*$)"):
        return {keyword: part for keyword, part in schema.items() if keyword != "pattern"}
    options = schema.get("anyOf", ())
    if {"format": "fraction", "type": "string"} in options and {"type": "number"} in options:
        rest = [option for option in options if option != {"type": "number"}]
        others = {keyword: part for keyword, part in schema.items() if keyword != "anyOf"}
        return others | ({"anyOf": rest} if rest[1:] else rest[0])
    return schema
