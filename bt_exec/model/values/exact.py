"""Keeps what pydantic's JSON would lose, such as a time's zone, raw bytes or a tuple as a key.

A value is written as pydantic writes it, and read back. Only a part that comes back different is
written again, as `{"$bt": its packed form}`. Text with such a tag is read into Python's values
first, and then validated as those.
"""

import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from pydantic import BaseModel, RootModel, SecretBytes, SecretStr, ValidationError
from pydantic_core import to_json, to_jsonable_python

from bt_exec.model.errors import NotStorable
from bt_exec.model.exposure import DEEPEST, SECRETS
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.equality import (
    difference,
    has_same_keys,
    holds_nan,
    is_numpy,
    parts,
    sort_sets,
    zone_of,
)
from bt_exec.model.values.packing import HIDDEN, hidden, pack, pack_or_name, unpack
from bt_exec.model.values.secrets import holds_secret, marked_json

TAG = "$bt"
TAG_IN_TEXT = f'"{TAG}"'
ROUNDS = 3

_IN_JSON = (str, int, float, bool, type(None))
# None of these names a class, or takes long to read.
_OPEN_TO_ALL = frozenset(
    {"bytes", "bytearray", "float", "decimal", "uuid", "path", "numpy"}
    | {"datetime", "date", "time", "timedelta", "tuple", "set", "frozenset", "dict", "deque"}
)


class _Tag(dict[str, Any]):
    """One that was written here, as against a user's mapping that looks like one."""

    def __init__(self, packed: Any) -> None:
        super().__init__({TAG: packed})


def written(data: Any) -> str:
    """JSON data as text, with its secrets marked."""
    if holds_secret(data):
        return marked_json(data, data)
    return to_json(data, inf_nan_mode="constants").decode()


def draft(value: Any, dump: Callable[[Any], Any], label: str, *, lossy: bool = False) -> Any:
    """What `dump` makes of it, with its secrets. If that fails, the same part by part.

    If `lossy`, the name of its class stands for what cannot be stored at all.
    """
    try:
        return _writable(with_secrets(value, dump(value), label))
    except Exception:
        return _part_by_part(value, label, lossy, DEEPEST)


def mended(value: Any, data: Any, read: Callable[[Any], Any], label: str) -> tuple[Any, str | None]:
    """The `draft` with the tags that it needs for `read` to give `value`, and what still differs.

    Raises what `read` does, if no tags make it fit.
    """
    # A user's own mapping that looks like a tag must never be read as one.
    data = _tagged_where(lambda v: isinstance(v, Mapping) and _looks_tagged(v), value, data, label)
    nearest, failures = None, []
    for needs_tag in (None, is_awkward, _may_be_a_subclass, _is_beyond_json):
        found = None
        try:
            tried = _tagged_where(needs_tag, value, data, label) if needs_tag else data
            # Tags change how the rest is read, so a later round may find more.
            for _ in range(ROUNDS):
                back = read(tried)
                if not (problem := difference(value, back, label)):
                    return tried, None
                found = tried, problem
                tried = _tagged_where_it_differs(value, tried, back, label)
        except Exception as error:
            failures.append(error)
        nearest = nearest or found
    if nearest is None:
        raise failures[0]
    return nearest


def undeclared(value: Any, *, by_alias: bool = False) -> Any:
    """JSON data for a value of unknown type. Only what no type could restore is tagged."""

    def dump(whole: Any) -> Any:
        return to_jsonable_python(whole, by_alias=by_alias)

    return _tagged_where(is_awkward, value, draft(value, dump, "the value"), "the value")


def with_its_tags(data: Any) -> Any:
    """Data that may have been written before, so that `undeclared` leaves its tags as they are."""
    if type(data) is list:
        return [*map(with_its_tags, data)]
    if type(data) is not dict:
        return data
    return (
        _Tag(data[TAG]) if _looks_tagged(data) else {n: with_its_tags(p) for n, p in data.items()}
    )


def untagged(data: Any, *, is_ours: bool = True) -> Any:
    """JSON data with each tag's value in its place. Others' tags may hold no class or NaN."""
    if type(data) is list:
        return [untagged(item, is_ours=is_ours) for item in data]
    if type(data) is not dict:
        return data
    if len(data) != 1 or type(packed := data.get(TAG)) is not dict:
        return {name: untagged(part, is_ours=is_ours) for name, part in data.items()}
    try:
        if "pairs" in packed:
            return {
                untagged({TAG: key} if type(key) is dict else key, is_ours=is_ours): untagged(
                    part, is_ours=is_ours
                )
                for key, part in packed["pairs"]
            }
        if not is_ours:
            _require_open(packed)
        value = unpack(packed)
    except NotStorable:
        raise
    except Exception as error:
        raise NotStorable(f"a {TAG} tag cannot be read: {type(error).__name__}") from None
    if not is_ours and holds_nan(value):
        raise NotStorable("NaN is not a JSON number")
    return value


def from_outside(validator: Any, data: Any, text: str, **options: Any) -> Any:
    """Validates others' `data`, which has tags and whose JSON is `text`.

    As Python's values it must be read laxly, or no date could be text. So what a strict type
    would have refused in the JSON is looked for apart.
    """

    def faults(strict: bool | None) -> dict[Any, Any]:
        try:
            validator.validate_json(text, strict=strict, **options)
        except ValidationError as error:
            return {f["loc"]: f for f in error.errors() if type(f["input"]) in _IN_JSON}
        except Exception:
            pass  # A validator has met a tag.
        return {}

    value = validator.validate_python(untagged(data, is_ours=False), strict=False, **options)
    lax = faults(False)
    for place, fault in faults(None).items():
        if place not in lax:
            raise NotStorable(f"{'.'.join(map(str, place))}: {fault['msg']}")
    return value


def readable(data: Any) -> Any:
    """JSON data without its tags, for people and reasoners. It needs no class, and never fails."""
    if type(data) is list:
        return [*map(readable, data)]
    if not isinstance(data, dict):
        return data
    if len(data) == 1 and TAG in data:
        with suppress(Exception):
            return _spelt_out(data[TAG])
    return {name: readable(part) for name, part in data.items()}


def is_awkward(value: Any) -> bool:
    """Whether JSON loses it under any declared type."""
    if type(value) is float:
        return math.isinf(value)
    if isinstance(value, datetime | time):
        return zone_of(value) is not None
    if isinstance(value, Mapping):
        return _looks_tagged(value) or any(
            isinstance(k, tuple | frozenset) or is_awkward(k) for k in value
        )
    if isinstance(value, set | frozenset):
        return any(map(is_awkward, value))
    return is_numpy(value) and (value.ndim > 0 or is_awkward(value.tolist()))


def _looks_tagged(mapping: Mapping[Any, Any]) -> bool:
    return len(mapping) == 1 and TAG in mapping and not isinstance(mapping, _Tag)


def _may_be_a_subclass(value: Any) -> bool:
    is_derived = isinstance(value, BaseModel) and type(value).__base__ is not BaseModel
    return is_derived or is_awkward(value)


def _is_beyond_json(value: Any) -> bool:
    is_plain = type(value) in (*_IN_JSON, list, dict) or isinstance(value, (BaseModel, *SECRETS))
    return is_awkward(value) or not is_plain


def tagged(value: Any, label: str) -> Any:
    if type(value) is list:
        return [tagged(item, label) for item in value]
    packed = pack(value, label, hide=SecretStr)
    return _Tag(packed) if type(packed) is dict else packed


def _rows(value: Any, data: Any) -> dict[Any, Any] | None:
    """For each place in `data`, the name of the part of `value` that it holds."""
    if isinstance(data, _Tag) or (inner := parts(value)) is None:
        return None
    if isinstance(data, dict) and not isinstance(value, Mapping):
        return {name: name for name in data if name in inner}
    if isinstance(data, dict | list) and len(data) == len(inner):
        return dict(zip(data if isinstance(data, dict) else range(len(data)), inner, strict=True))
    return None


def _each(value: Any, data: Any, change: Callable[[Any, Any, Any], Any]) -> Any:
    """`data` after `change(name, part, its data)` of each part that can be found in it."""
    if isinstance(value, RootModel):
        return change("root", value.root, data)
    inner = parts(value) or {}
    if isinstance(data, _Tag) and "pairs" in data[TAG]:
        rows = zip(inner.items(), data[TAG]["pairs"], strict=True)
        return _Tag({"pairs": [[key, change(*row, part)] for row, (key, part) in rows]})
    if not (places := _rows(value, data)):
        return data
    changed = data.copy()
    for place, name in places.items():
        changed[place] = change(name, inner[name], data[place])
    return changed


def _as_pairs(value: Mapping[Any, Any], data: Any, label: str) -> Any:
    """Its keys are tagged. Its values stay as their declared type has them."""
    if isinstance(data, _Tag):
        return data
    is_whole = isinstance(data, dict) and len(data) == len(value)
    rows = (
        data.values()
        if is_whole
        else [_part_by_part(v, label, False, DEEPEST) for v in value.values()]
    )
    keys = [pack(key, label, hide=SecretStr) for key in value]
    return _Tag({"pairs": [[*pair] for pair in zip(keys, rows, strict=True)]})


def _tagged_where(needs_tag: Callable[[Any], bool], value: Any, data: Any, label: str) -> Any:
    if _is_hidden(data):
        return data
    if needs_tag(value):
        if not isinstance(value, Mapping):
            return tagged(value, label)
        data = _as_pairs(value, data, label)
    return _each(
        value, data, lambda name, part, its: _tagged_where(needs_tag, part, its, f"{label}.{name}")
    )


def _tagged_where_it_differs(value: Any, data: Any, back: Any, label: str) -> Any:
    if _is_hidden(data) or not difference(value, back, label):
        return data
    inner, came = parts(value), parts(back) or {}
    if inner is None or type(value) is not type(back) or getattr(value, "maxlen", None):
        with suppress(NotStorable):
            return tagged(value, label)
        return data
    if isinstance(value, Mapping) and not has_same_keys(inner, came):
        data = _as_pairs(value, data, label)
    elif type(data) is dict and not (
        isinstance(value, Mapping | RootModel) or is_the_first_edition()
    ):
        data = _with_what_is_left_out(value, data, came, label)

    def change(name: Any, part: Any, its: Any) -> Any:
        if name not in came:
            return its
        return _tagged_where_it_differs(part, its, came[name], f"{label}.{name}")

    return _each(value, data, change)


def _with_what_is_left_out(value: Any, data: dict[str, Any], came: Any, label: str) -> Any:
    """Pydantic writes no excluded field or private attribute, so each came back as its default."""
    inner, private = parts(value) or {}, getattr(value, "__pydantic_private__", None) or {}
    absent = [name for name in inner if name not in data]
    lost = [n for n in absent if n not in came or difference(inner[n], came[n], "")]
    if private.keys() & lost:
        with suppress(NotStorable):
            return tagged(value, label)
    return data | {n: _Tag(hidden(pack_or_name(inner[n], label))) for n in lost if n not in private}


def _is_hidden(data: Any) -> bool:
    return isinstance(data, _Tag) and HIDDEN in data[TAG]


def _writable(data: Any) -> Any:
    """Raises for text that UTF-8 cannot hold."""
    written(data)
    return data


def with_secrets(value: Any, data: Any, label: str) -> Any:
    """`data` has masks, and sets in the order of this process."""
    if isinstance(value, SecretBytes):
        return _part_by_part(value, label, False, 1)
    if isinstance(value, SECRETS):
        return value
    if not holds_secret(value):
        return sort_sets(value, data)
    if isinstance(value, set | frozenset):
        return sorted(map(with_secrets, value, data, [label] * len(value)), key=written)
    if isinstance(value, BaseModel) and isinstance(data, dict):
        fields = type(value).__pydantic_fields__.items()
        aliased = {f.serialization_alias: n for n, f in fields if n not in data}
        data = {
            name: with_secrets(getattr(value, aliased[name]), part, label)
            if name in aliased
            else part
            for name, part in data.items()
        }
    return _each(value, data, lambda name, part, its: with_secrets(part, its, f"{label}.{name}"))


def _part_by_part(value: Any, label: str, lossy: bool, depth: int) -> Any:
    def inside(name: Any, part: Any) -> Any:
        return _part_by_part(part, f"{label}.{name}", lossy, depth - 1)

    def field(name: str, part: Any) -> Any:
        with suppress(Exception):
            options = {"round_trip": True, "warnings": False, "by_alias": False}
            data = value.model_dump(mode="json", include={name}, **options)[name]
            return _writable(with_secrets(part, data, label))
        return inside(name, part)

    try:
        if not depth:
            raise NotStorable(
                f"{label} cannot be stored: it is nested too deeply, or holds itself."
            )
        if isinstance(value, RootModel):
            return inside("root", value.root)
        if isinstance(value, BaseModel):
            excluded = {name for name, f in type(value).__pydantic_fields__.items() if f.exclude}
            return {name: field(name, part) for name, part in value if name not in excluded}
        if isinstance(value, set | frozenset):
            return sorted((inside("*", item) for item in value), key=written)
        if (inner := parts(value)) is not None:
            rows = {name: inside(name, part) for name, part in inner.items()}
            if not isinstance(value, Mapping):
                return rows if hasattr(value, "__dataclass_fields__") else [*rows.values()]
            return _keyed(rows, label, lossy)
        if is_numpy(value) and not value.ndim and value.dtype.kind in "biufU":
            value = value.item()
        with suppress(Exception):
            if isinstance(value, SECRETS):
                to_json(value.get_secret_value())
                return value
            to_json(value)
            return value if type(value) in _IN_JSON else to_jsonable_python(value)
        if isinstance(value, SecretBytes):
            return _Tag({"bytes": SecretStr(pack(value.get_secret_value(), label)["bytes"])})
        return tagged(value, label)
    except NotStorable:
        if lossy and (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray):
            # Its name would not fit a type that asks for an array.
            return tagged(numpy.empty(0), label)
        if lossy:
            return f"<{type(value).__name__}>"
        raise


def _keyed(rows: dict[Any, Any], label: str, lossy: bool) -> Any:
    """Rows of JSON data, under keys that JSON can hold."""
    if not is_awkward(rows):
        with suppress(Exception):
            names = _writable(to_jsonable_python(dict.fromkeys(rows)))
            return dict(zip(names, rows.values(), strict=True))
    try:
        return _as_pairs(rows, rows, label)
    except NotStorable:
        if not lossy:
            raise
    return {
        key if type(key) is str else f"<{type(key).__name__}> {number}": part
        for number, (key, part) in enumerate(rows.items())
    }


def _require_open(packed: Any) -> None:
    if type(packed) is dict:
        if closed := sorted(packed.keys() - _OPEN_TO_ALL):
            raise NotStorable(f"it holds a value whose type is not declared ({closed[0][:40]})")
        packed = [*packed.values()]
    for part in packed if type(packed) is list else ():
        _require_open(part)


def _spelt_out(packed: Any) -> Any:
    if type(packed) is not dict:
        return [*map(_spelt_out, packed)] if type(packed) is list else packed
    ((tag, content),) = packed.items()
    match tag:
        case "pairs" | "dict" | "Counter" | "OrderedDict" | "SimpleNamespace":
            show = readable if tag == "pairs" else _spelt_out
            rows = [(_spelt_out(key), show(part)) for key, part in content]
            named = {k if type(k) is str else to_json(k).decode(): part for k, part in rows}
            # 1 and "1" are two keys, and an approver must see both.
            return named if len(named) == len(rows) else [*map(list, rows)]
        case "object":
            return {name: _spelt_out(part) for name, part in content[1].items()}
        case "enum" | "namedtuple" | "defaultdict":
            return _spelt_out(content[1])
        case "deque":
            return _spelt_out(content[0])
        case "numpy":
            items = _spelt_out(content[2])
            for size in reversed((content[1] or [])[1:]) if type(items) is list else ():
                items = [items[start : start + size] for start in range(0, len(items), size or 1)]
            return items if content[1] or type(items) is not list else items[0]
        case "float":
            return float(content)
        case "timedelta":
            return to_jsonable_python(unpack(packed))
    return _spelt_out(content)
