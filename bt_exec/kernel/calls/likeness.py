"""When two calls are the same call: a digest of the tool and what its arguments mean."""

import dataclasses
import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import from_json

from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import canonical, parts
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.sdk.calls import JsonText, validated


def made_up(tool: Tool, arguments: object, given: object) -> list[str]:
    """The paths of what a factory or a validator has filled in, such as an id or the time."""
    if arguments is None:
        return []
    written = from_json(str(given)) if type(given) is JsonText else given
    paths = [*_made_up(arguments, written, "")]
    may_fill_in = tool.arguments.has_validators and not is_the_first_edition()
    if may_fill_in and (filled := dict(_filled_in(arguments, written, ""))):
        # One that is the same each time may stand for something that was written elsewhere.
        again = dict(_filled_in(validated(tool, given), written, ""))
        paths += [path for path, part in filled.items() if again.get(path, part) != part]
    return paths


def digest_of(tool: Tool, arguments: Any, leaving_out: Collection[str] = ()) -> str:
    spelling = _spelling(arguments, {*leaving_out}, "")
    return hashlib.sha256(ascii((tool.name, spelling)).encode()).hexdigest()[:32]


def may_be_one(variant: str, other: str) -> bool:
    """Of two calls with one digest. A call of an earlier release has no variant."""
    return variant == other or not (variant and other)


def _made_up(value: object, given: object, path: str) -> Iterator[str]:
    factories, written = _factories_used(value, given), parts(given) or {}
    for name, part in (parts(value) or {}).items():
        factory, place = factories.get(name), f"{path}{name}"
        # An empty list or a model's defaults are the same each time. `ULID()` is not.
        is_constant = isinstance(factory, type) and (parts(part) is not None or not part)
        if factory and not (is_constant or _was_changed_in_place(part, factory)):
            yield place
        else:
            yield from _made_up(part, {} if factory else written.get(name), f"{place}/")


def _filled_in(value: object, given: object, path: str) -> Iterator[tuple[str, str]]:
    """The path and spelling of each field that is set, though nothing was written for it."""
    if type(given) not in (dict, list):
        return
    written, fields = parts(given) or {}, getattr(type(value), "__pydantic_fields__", {})
    for name, part in (parts(value) or {}).items():
        alias = fields[name].validation_alias if name in fields else None
        its = written.get(alias, written.get(name)) if isinstance(alias, str) else written.get(name)
        if not _is_blank(its):
            yield from _filled_in(part, its, f"{path}{name}/")
        elif (
            name in fields
            and not _is_blank(part)
            and name in getattr(value, "model_fields_set", fields)
        ):
            yield f"{path}{name}", _whole(part)


def _is_blank(value: object) -> bool:
    return value is None or (type(value) is str and not value)


def _was_changed_in_place(part: object, factory: Any) -> bool:
    """As by `append`, which leaves the field unset."""
    if parts(part) is not None or isinstance(part, set):
        with suppress(TypeError):  # It takes the other fields.
            return _whole(factory()) == _whole(factory()) != _whole(part)
    return False


def _factories_used(value: object, given: object) -> dict[str, object]:
    kind: Any = type(value)
    if isinstance(value, BaseModel):
        fields, named = kind.__pydantic_fields__, value.model_fields_set
    elif dataclasses.is_dataclass(kind) and isinstance(given, Mapping):
        # A dataclass does not know which of its fields were set.
        fields, named = getattr(kind, "__pydantic_fields__", kind.__dataclass_fields__), {*given}
    else:
        return {}
    return {
        name: field.default_factory
        for name, field in fields.items()
        if field.default_factory is not dataclasses.MISSING
        and named.isdisjoint((name, getattr(field, "alias", None)))
    }


def _spelling(value: object, leaving_out: set[str], path: str) -> str:
    """The same for values that are equal, such as 40 and 40.0, or two orders of one mapping."""
    if isinstance(value, SecretStr | SecretBytes | Secret):
        return _whole(value.get_secret_value())
    if isinstance(value, Enum):
        return _whole(value.value)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _number(Decimal(value))
    if isinstance(value, datetime):
        return str(canonical(value))
    if isinstance(value, set | frozenset):
        return f"{{{','.join(sorted(map(_whole, value)))}}}"
    if (inner := parts(value)) is not None:
        members = (
            f"{_whole(name)}:{_spelling(part, leaving_out, f'{path}{name}/')}"
            for name, part in inner.items()
            if f"{path}{name}" not in leaving_out
        )
        return f"({','.join(sorted(members))})"
    return repr(value) if value is None or isinstance(value, bool) else repr(str(value))


def _whole(value: object) -> str:
    return _spelling(value, set(), "")


def _number(value: Decimal) -> str:
    """Not `normalize`, which rounds, nor every digit, which an exponent can make millions of."""
    sign, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        return str(value)
    kept = "".join(map(str, digits)).rstrip("0")
    return f"{'-' * sign}{kept}e{exponent + len(digits) - len(kept)}" if kept else "0"
