"""Which fields of a model were left unset, in stored JSON.

The store has a value for every field, so that none changes with the code or a factory (law 9).
The name of an unset one follows a carriage return, which to JSON is white space. So whatever reads
only the values, such as an approver's page or an earlier release, finds them as they are.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, get_origin

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import to_jsonable_python

from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.equality import difference, is_a_model, parts
from bt_exec.model.values.exact import TAG, untagged

MARK = '\r"'
LONGEST_REMEMBERED = 4096

_DEEPEST = 64
_SCALARS = frozenset({str, int, float, bool, type(None)})
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"(:)?')
_NULL, _SIMPLE = (
    re.compile(rf', ?\r"[^"]*": ?(?:{value})|(?:\r"[^"]*": ?(?:{value})(?:, ?)?)+')
    for value in ("null", r'[\w.+-]+|"[^"\\]*"|\[\]|\{\}')
)
# Half a surrogate pair is in no stored text, so it can stand for the mark within a name.
_WITHIN_A_NAME = "\udfff"


class Unset(str):
    """In JSON data, the name of a member that was not set. To give it another value sets it."""

    value: Any


def renamed(members: dict[str, Any], old: str, new: str) -> str:
    """The name `new`, which is unset if `old` is."""
    return _unset(new, members[old]) if old in _unset_among(members, members) else new


def unmarked(text: str) -> str:
    """For a key or a digest, which only the values may decide."""
    return text.replace("\r", "")


def marked(text: str, value: object, *, but_its_own: bool = False) -> str:
    """`text` is the JSON of `value`, which has models in it or is data from `data_in`."""
    inner = (parts(value) or {}).values() if but_its_own else [value]
    if not any(map(holds_unset, inner)) or is_the_first_edition():
        return text
    if type(data := json.loads(text)) in _SCALARS:
        return text
    unset = {
        (id(members), key)
        for holder, members in _objects(value, data)
        if not (but_its_own and holder is value)
        for key in _unset_among(holder, members)
    }
    names = (place in unset for place in _names_in(data))
    return _STRING.sub(lambda it: f"\r{it[0]}" if it[1] and next(names, False) else it[0], text)


def data_in(text: str) -> Any:
    """JSON data in which each marked name is an `Unset`."""
    if MARK not in text:
        return json.loads(text)
    return json.loads(text.replace(MARK, f'"{_WITHIN_A_NAME}'), object_pairs_hook=_with_unset)


def text_of(data: Any) -> str:
    """The reverse of `data_in`."""
    return marked(json.dumps(data), data)


def as_it_was_set(validate: Callable[[str], Any], text: str) -> Any:
    """What `validate` makes of marked text, with each model's `model_fields_set` as it was."""
    data, shorter = (_remembered if len(text) < LONGEST_REMEMBERED else _read)(text)
    if shorter != text:
        # A patch's type or validator often refuses a null that is given.
        with suppress(ValidationError):
            if _unset_again(value := validate(shorter), data):
                return value
    try:
        _unset_again(value := validate(text), data)
    except ValidationError:
        # So may another default be, or a validator may count the fields that are set.
        with suppress(ValidationError):
            if _unset_again(value := validate(_SIMPLE.sub("", text)), data, is_in_doubt=True):
                return value
        raise
    return value


def leave_out_defaults(value: object, data: Any) -> Any:
    """Takes from `data`, which is of `value`, each unset member that is at its default.

    A union may then take it for another class, so check what comes of it. A `Literal` stays.
    """
    for holder, members in [*_objects(value, data)]:
        for key in _unset_among(holder, members) if is_a_model(holder) else ():
            kind = type(holder).__pydantic_fields__[name := _field_named(holder, key)].annotation
            if get_origin(kind) is not Literal and is_at_its_default(holder, name):
                del members[key]
    return data


def is_at_its_default(model: BaseModel, name: str, kind: type[BaseModel] | None = None) -> bool:
    """The default is that of `kind`, if one is given. A new id or time is never at its default."""
    field = (kind or type(model)).__pydantic_fields__[name]
    if field.is_required() or field.default_factory_takes_validated_data:
        return False
    value = vars(model).get(name)
    if field.default_factory and parts(value) is None and not isinstance(value, set | frozenset):
        return False
    return not difference(field.get_default(call_default_factory=True), value, name)


def lent(model: BaseModel, kind: type[BaseModel]) -> dict[str, Any]:
    """The fields of one model that another class takes. What was left out stays left out."""
    fields, named = kind.__pydantic_fields__, model.__pydantic_fields_set__
    return {
        name: value
        for name, value in vars(model).items()
        if name in fields
        and (name in named or is_the_first_edition() or not is_at_its_default(model, name, kind))
    }


def defaults_given(value: object, *, but_its_own: bool = False) -> list[str] | None:
    """The paths of the fields that are set to their defaults. None if none is at its default."""
    found: list[tuple[str, bool]] = []

    def search(holder: object, path: str) -> None:
        for name, part in (parts(holder) or {}).items():
            is_a_field = is_a_model(holder) and name in type(holder).__pydantic_fields__
            if is_a_field and (path or not but_its_own):
                assert isinstance(holder, BaseModel)
                if is_at_its_default(holder, name):
                    found.append((f"{path}{name}", name in holder.__pydantic_fields_set__))
            search(part, f"{path}{name}/")

    search(value, "")
    return sorted(path for path, is_set in found if is_set) if found else None


def holds_unset(value: object, depth: int = 0) -> bool:
    if type(value) in _SCALARS or depth > _DEEPEST or not (inner := parts(value)):
        return False
    if is_a_model(value):
        if not value.__pydantic_fields_set__.issuperset(vars(value)):
            return True
    elif Unset in map(type, inner):
        return True
    if _SCALARS.issuperset(map(type, inner.values())):
        return False
    return any(holds_unset(part, depth + 1) for part in inner.values())


def _unset_among(holder: object, members: dict[str, Any]) -> list[str]:
    if not is_a_model(holder):
        return [
            k
            for k, part in (parts(holder) or {}).items()
            if type(k) is Unset and _is_as_it_was(k, part)
        ]
    named = holder.__pydantic_fields_set__
    return [key for key in members if (name := _field_named(holder, key)) and name not in named]


def _is_as_it_was(key: Unset, part: object) -> bool:
    return key.value is part or not difference(untagged(key.value), untagged(part), "")


def _unset_again(value: object, data: Any, *, is_in_doubt: bool = False) -> bool:
    """Returns whether each that was null, or if in doubt each one, has the value that is stored."""
    is_alike = True
    for holder, members in _objects(value, data):
        for key in [key for key in members if type(key) is Unset]:
            if name := is_a_model(holder) and _field_named(holder, key):
                holder.__pydantic_fields_set__.discard(name)
            if key.value is None or is_in_doubt:
                is_alike &= bool(name) and _as_data(vars(holder).get(name)) == key.value
    return is_alike


def _as_data(part: object) -> Any:
    return None if part is None else to_jsonable_python(part, serialize_unknown=True)


def _field_named(model: Any, key: str) -> str:
    """Stored JSON has fields' names, and a caller's has aliases. Empty if it is neither."""
    if key in (fields := type(model).__pydantic_fields__):
        return key
    aliases = ((name, (f.validation_alias, f.serialization_alias)) for name, f in fields.items())
    return next((name for name, known in aliases if key in known), "")


def _objects(value: Any, data: Any, is_packed: bool = False) -> Iterator[tuple[Any, Any]]:
    """Each part of `value` that `data` has as a JSON object, with that object."""
    if not is_packed and type(data) is dict and len(data) == 1 and type(data.get(TAG)) is dict:
        is_packed = not (isinstance(value, dict) and TAG in value)
        data = data[TAG] if is_packed else data
    if is_packed and type(data) is dict:
        data, is_packed = _within_a_tag(data)
    elif RootModel in type(value).__mro__:
        yield from _objects(value.root, data)
        return
    if not isinstance(data, dict | list) or (inner := parts(value)) is None:
        return
    if isinstance(data, list):
        pairs = zip(inner.values(), data, strict=False)
    elif is_a_model(value) or not isinstance(value, Mapping):
        yield value, data
        names = (k if k in inner or not is_a_model(value) else _field_named(value, k) for k in data)
        pairs = zip(map(inner.get, names), data.values(), strict=True)
    else:
        yield value, data
        pairs = zip(inner.values(), data.values(), strict=False)
    for part, its in pairs:
        if type(its) not in _SCALARS:
            yield from _objects(part, its, is_packed)


def _within_a_tag(packed: dict[str, Any]) -> tuple[Any, bool]:
    """Its fields or items, and whether those are packed too."""
    match [*packed.items()]:
        case [("object" | "namedtuple", [_, inner])] | [("deque", [inner, _])] | [("tuple", inner)]:
            return inner, True
        case [("dict" | "OrderedDict" | "pairs" as tag, [*rows])]:
            return [row[-1] for row in rows], tag != "pairs"
    return None, True


def _names_in(data: Any) -> Iterator[tuple[int, Any]]:
    """Each member's object and name, in the order of the text."""
    for key, part in data.items() if type(data) is dict else enumerate(data):
        if type(data) is dict:
            yield id(data), key
        if type(part) not in _SCALARS:
            yield from _names_in(part)


def _with_unset(members: list[tuple[str, Any]]) -> dict[str, Any]:
    return {_unset(k[1:], it) if k[:1] == _WITHIN_A_NAME else k: it for k, it in members}


def _unset(name: str, value: Any) -> Unset:
    key = Unset(name)
    key.value = value
    return key


def _read(text: str) -> tuple[Any, str]:
    return data_in(text), _NULL.sub("", text)


_remembered = lru_cache(1024)(_read)
