"""Typed values to JSON and back, with proof that nothing changed on the way (law 7)."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, Literal, NewType, cast

from pydantic import (
    BaseModel,
    PydanticSchemaGenerationError,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import from_json, to_json

from bt_exec.model.errors import DefinitionError, NotStorable, describe
from bt_exec.model.exposure import cleared, expose
from bt_exec.model.file import File
from bt_exec.model.task_graph import Task
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.equality import DECLARE_IT, sort_sets
from bt_exec.model.values.equality import canonical as canonical
from bt_exec.model.values.equality import difference as difference
from bt_exec.model.values.equality import holds_nan as holds_nan
from bt_exec.model.values.equality import is_nan as is_nan
from bt_exec.model.values.equality import parts as parts
from bt_exec.model.values.exact import (
    TAG_IN_TEXT,
    draft,
    from_outside,
    mended,
    tagged,
    undeclared,
    untagged,
    written,
)
from bt_exec.model.values.form import Form
from bt_exec.model.values.from_numpy import as_pythons, holds_what_would_change
from bt_exec.model.values.numbers import require_real_numbers, with_all_digits
from bt_exec.model.values.schemas import USERS_DATA, inlined
from bt_exec.model.values.secrets import holds_secret, marked_in, marked_json
from bt_exec.model.values.unset import MARK, as_it_was_set, marked, unmarked

_EXACT_IN_JSON = (str, bool, int, type(None))
_CONVERT_ONCE = (
    "A validator changes its own output, and runs each time that the value is read. "
    "Convert in the tool's body or a property, or leave a converted value as it is."
)
_OTHER_FIELDS = re.compile(r"exclude': True|exclude_if'|'computed-field'")


class Codec:
    """Stores values of one declared type. `label` names them in errors.

    A model that `is_a_frame`, such as a state or a function's parameters, only holds values. Which
    of its own fields are set is not kept, as it is for every model within.
    """

    def __init__(self, annotation: Any, label: str, *, is_a_frame: bool = False) -> None:
        self.label, self.is_a_frame = label, is_a_frame
        try:
            self._adapter: TypeAdapter[Any] = adapter_of(annotation)
            self._adapter.rebuild()
            schema = repr(core := self._adapter.core_schema)
        except (PydanticUserError, NameError, TypeError) as error:
            cause = str(error).split(". ")[0].splitlines()[0]
            raise DefinitionError(
                f"{label}: {cause}. Use a type that pydantic can store."
            ) from None
        if "json-or-python" not in schema and _has_arbitrary(self._adapter.core_schema):
            raise DefinitionError(
                f"{label}{_arbitrary_field(annotation)} has an arbitrary type. "
                "Use a type that pydantic can store."
            )
        if problem := next(_never_kept(self._adapter.core_schema, label), None):
            raise DefinitionError(problem)
        self._validator, self.serializer = self._adapter.validator, self._adapter.serializer
        self._plain = plain_fields(annotation)
        self._annotation = type(None) if annotation is None else annotation
        self._takes_any_array = repr(annotation) == "<class 'numpy.ndarray'>"
        self._is_a_time = annotation in (datetime, datetime | None)
        self._keeps_extras = "behavior': 'allow'" in schema
        self._has_other_fields = bool(_OTHER_FIELDS.search(schema))
        self.is_shown_otherwise = (
            self._has_other_fields
            or "'serialize_by_alias': True" in schema
            or _has_a_serializer(core)
        )
        """Whether what pydantic writes of a value may differ from what the store keeps."""
        models = schema.count("'type': 'model',") + schema.count("'definition-ref'")
        self.has_models = models > is_a_frame or "'any'" in schema
        # A plan's arguments may be on their way to one.
        self._has_decimals = "'decimal'" in schema or repr(Task) in schema
        self.has_validators = "'function-" in schema or "post_init" in schema
        self._has_sets = "set'" in schema
        self._has_secrets = "Secret" in schema or "_secret" in schema

    def validate(self, value: object) -> Any:
        valid = self._validate(value)
        # Where the type takes numpy's values as they are, nothing has been converted.
        if (exact := as_pythons(value)) is value or holds_what_would_change(valid):
            return valid
        return self._validate(exact)

    def _validate(self, value: object) -> Any:
        if self._has_secrets:
            validate = partial(self._validator.validate_python, value, by_name=True)
            return self.form.watch(validate, value)
        return self._validator.validate_python(value, by_name=True)

    def load(self, text: str) -> Any:
        if self._has_secrets:
            return self.form.watch(partial(loaded, self._validator, text), text)
        try:
            return loaded(self._validator, text)
        except Exception:
            # Earlier code may have stored a secret here.
            expose(text, marked_in)
            raise

    def parse(self, text: str, extra: Literal["forbid"] | None = None) -> Any:
        """JSON from outside, which follows `schema` and so may use aliases."""

        def read(text: str) -> Any:
            # Pydantic takes a JSON number through a float, even on its way to a Decimal.
            data = with_all_digits(text) if self._has_decimals else None
            if data is None and TAG_IN_TEXT not in text:
                return self._validator.validate_json(text, by_name=True, extra=extra)
            data = from_json(text) if data is None else data
            return from_outside(self._validator, data, text, by_name=True, extra=extra)

        parse = partial(as_it_was_set, read, text) if MARK in text else partial(read, text)
        try:
            value = self.form.watch(parse, text) if self._has_secrets else parse()
            require_real_numbers(text, self._validator.validate_json, self.form, by_name=True)
        except ValidationError as error:
            if TAG_IN_TEXT in text:
                # Text that merely misfits is passed on to `load`, which is lax where it sees a tag.
                raise NotStorable(describe(error)) from None
            raise
        return value

    def read(self, text: str) -> Any:
        """A person's JSON. A misspelt member is refused, not ignored."""
        return self.parse(text, None if self._keeps_extras else "forbid")

    def stored(self, text: str) -> str:
        """A person's JSON, as `load` takes it."""
        return self.dump(self.read(text))

    def dump(self, value: object) -> str:
        """JSON that `load` turns back into `value`, or NotStorable naming the field."""
        try:
            if self._is_plain(value):
                text = self.serializer.to_json(value, by_alias=False).decode()
                return self._marked(text, value) if self.has_models else text
            if self._takes_any_array and type(value) is self._annotation:
                return self._array_as_text(value)
            text = self._marked(self._as_pydantic_would(value), value)
            if self._is_a_time and type(value) is datetime and value.tzinfo is UTC:
                return text
            if TAG_IN_TEXT not in text and not difference(value, self.load(text), self.label):
                return text
        except Exception:
            expose(value)
        text, problem = self._with_tags(value)
        if problem:
            raise NotStorable(cleared(problem))
        return text

    def dump_unchecked(self, value: object) -> str:
        """As `dump`, but a value that does not fit its type is written all the same."""
        try:
            return self.dump(value)
        except NotStorable:
            return self.nearest(value)

    def by_class(self, value: object) -> str | None:
        """With its models stored by their classes' names, so that no validator converts them twice.

        None if that does not bring it back either.
        """
        with suppress(Exception):
            text = self._marked(written(tagged(value, self.label)), value)
            return None if difference(value, self.load(text), self.label) else text
        return None

    def nearest(self, value: object) -> str:
        """All that can be kept of a value that `dump` refuses."""
        data = draft(value, self._as_data, self.label, lossy=True)
        with suppress(Exception):
            data, _ = mended(value, data, partial(self._read, value), self.label)
        with suppress(Exception):
            return self._marked(written(data), value)
        return written(data)

    def _with_tags(self, value: object) -> tuple[str, str | None]:
        try:
            data = draft(value, self._as_data, self.label)
            data, problem = mended(value, data, partial(self._read, value), self.label)
            text = self._marked(written(data), value)
            return text, problem and (self._converted_again(text, problem) or problem)
        except NotStorable as error:
            return "", describe(error)
        except ValidationError as error:
            return "", f"{self.label} does not fit its declared type: {describe(error)}"
        except Exception as error:
            return "", f"{self.label} cannot be stored: {describe(error)}"

    def _converted_again(self, text: str, problem: str) -> str | None:
        """The problem with its true cause, if that is a validator which changes its own output."""
        if self.has_validators and not is_the_first_edition():
            with suppress(Exception):
                once = self.load(text)
                if difference(once, self.load(self._as_pydantic_would(once)), self.label):
                    return problem.replace(DECLARE_IT, _CONVERT_ONCE)
        return None

    def _array_as_text(self, array: object) -> str:
        """What `_with_tags` would come to, without the attempts that are sure to fail."""
        text = to_json(tagged(array, self.label)).decode()
        if problem := difference(array, self.load(text), self.label):
            raise NotStorable(problem)
        return text

    def _read(self, value: object, data: object) -> Any:
        return self.load(self._marked(written(data), value))

    def _marked(self, text: str, value: object) -> str:
        return marked(text, value, but_its_own=self.is_a_frame) if self.has_models else text

    def _as_data(self, value: object) -> Any:
        return self.serializer.to_python(
            value, mode="json", round_trip=True, warnings=False, by_alias=False
        )

    def _as_pydantic_would(self, value: object) -> str:
        plain = self._as_data(value)
        if self._has_secrets and holds_secret(value):
            return marked_json(value, plain)
        if self._has_sets:
            plain = sort_sets(value, plain)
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
    def outward_schema(self) -> dict[str, Any]:
        """With its computed fields, and without those that are excluded."""
        if self._has_other_fields and not is_the_first_edition():
            with suppress(PydanticUserError):
                return self._adapter.json_schema(mode="serialization")
        return self.schema

    @cached_property
    def form(self) -> Form:
        return Form(cast(dict[str, Any], self._adapter.core_schema))

    @cached_property
    def secret_names(self) -> frozenset[str]:
        return self.form.secret_names if self._has_secrets else frozenset()

    @cached_property
    def shape(self) -> str:
        return _digest(self.schema)


def plain_fields(annotation: Any, exact: tuple[type, ...] = _EXACT_IN_JSON) -> list[Any] | None:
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
    is_exact = all(
        f.annotation in exact and not (f.metadata or f.exclude or f.exclude_if) for f in fields
    )
    if has_hooks or annotation.model_config not in ({}, {"extra": "forbid"}) or not is_exact:
        return None
    return [field.annotation for field in fields]


def loaded(validator: Any, stored: str) -> Any:
    """Stored JSON as the type that pydantic's `validator` is for."""
    if "\r" in stored:
        return as_it_was_set(lambda text: loaded(validator, unmarked(text)), stored)
    if TAG_IN_TEXT not in stored:
        return validator.validate_json(stored, by_name=True, by_alias=False)
    # Strictness is for what enters. Here it would refuse the text that stands for a date.
    data = untagged(from_json(stored))
    return validator.validate_python(data, strict=False, by_name=True, by_alias=False)


def as_json(value: object, *, by_alias: bool = False) -> str:
    """A value of no declared type as JSON, with its secrets whole."""
    if type(value) in _EXACT_IN_JSON:
        return to_json(value).decode()
    try:
        return written(undeclared(value, by_alias=by_alias))
    except NotStorable as error:
        raise ValueError(str(error)) from None


def adapter_of(annotation: Any) -> TypeAdapter[Any]:
    """Pydantic takes numpy's types only among arbitrary ones."""
    try:
        return TypeAdapter(annotation)
    except PydanticSchemaGenerationError as error:
        if "numpy" not in str(error):
            raise
        # A dataclass takes a config only from around it.
        around = cast(Any, NewType)("Around", annotation)
        adapter: TypeAdapter[Any] = TypeAdapter(around, config={"arbitrary_types_allowed": True})
        if _has_arbitrary(adapter.core_schema):
            raise
        return adapter


def _has_arbitrary(schema: Any) -> bool:
    """Whether it takes a class, other than numpy's, for which it has no JSON."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if kind == "is-instance":
        return not schema["cls"].__module__.startswith("numpy")
    if kind in ("json-or-python", "lax-or-strict") or not isinstance(schema, dict | list | tuple):
        return False
    return any(map(_has_arbitrary, (parts(schema) or {}).values()))


def _has_a_serializer(schema: Any) -> bool:
    """One of the user's. Pydantic's own, as for a path or a secret, hide nothing more."""
    if not isinstance(schema, dict | list | tuple):
        return False
    if isinstance(schema, dict) and isinstance(own := schema.get("serialization"), dict):
        module = getattr(own.get("function", BaseModel), "__module__", None) or ""
        if module.partition(".")[0] != "pydantic" and module != File.__module__:
            return True
    return any(map(_has_a_serializer, (parts(schema) or {}).values()))


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    try:
        return model.model_json_schema()
    except PydanticUserError:
        return {}


def shape_of(model: type[BaseModel]) -> str:
    return _digest(schema_of(model))


def _digest(schema: dict[str, Any]) -> str:
    """Class names and docstrings do not affect it."""
    bare = _bare(schema)
    return hashlib.sha256(json.dumps(bare, sort_keys=True).encode()).hexdigest()[:12]


def _never_kept(schema: Any, label: str) -> Iterator[str]:
    """Parts of a core schema of which no value can come back."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if kind in ("generator", "callable", "is-subclass"):
        yield f"{label} is an iterable, a function or a class. Use data, such as a list or a name."
    elif kind in ("model-field", "dataclass-field") and schema.get("serialization_exclude"):
        if schema["schema"]["type"] != "default":
            yield f"{label} is excluded and has no default. To hide it, make it a SecretStr."
    elif not str(kind).startswith("function-") or kind == "function-after":
        # Any other validator may supply what is missing.
        for name, part in (parts(schema) or {}).items():
            if not (isinstance(kind, str) and name in ("default", "metadata", "serialization")):
                is_field = isinstance(part, dict) and part.get("type") == "model-field"
                yield from _never_kept(part, f"{label}.{name}" if is_field else label)


def _arbitrary_field(model: Any) -> str:
    for name, info in getattr(model, "model_fields", {}).items():
        try:
            adapter_of(info.annotation)
        except PydanticUserError:
            return f".{name}"
    return ""


def _bare(schema: Any) -> Any:
    """Stored runs know their types by a digest of this, so a change here would park them."""
    return inlined(schema, tidy=_without_prose, recursion=lambda place, _: place)


def _without_prose(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(schema.get("$ref"), str):
        return {"$ref": schema["$ref"]}
    bare = dict[str, Any]()
    for keyword, part in _as_any_pydantic_writes_it(schema).items():
        if keyword == "required":
            bare[keyword] = sorted(part)
        elif keyword not in ("title", "description", "examples", "default"):
            bare[keyword] = _bare(part) if keyword in USERS_DATA else part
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
