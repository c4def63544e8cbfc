"""What values are made of, and whether two are the same (law 7)."""

import dataclasses
import math
import sys
from collections import deque
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import repeat
from typing import Any, TypeGuard

from pydantic import BaseModel

from bt_exec.model.errors import brief

DECLARE_IT = "Declare its exact type."

# The commonest values that have no parts, which spares them the slower questions.
_WITHOUT_NAN = frozenset({str, bool, int, type(None), Fraction, datetime, date, timedelta, bytes})
_WITHOUT_PARTS = _WITHOUT_NAN | {float, Decimal}
_EQUAL_IS_THE_SAME = _WITHOUT_PARTS - {datetime}
_FEW_ITEMS = 32
_PLAIN_KEYS = ({str}, {int})


def is_numpy(value: object) -> bool:
    """Whether it is an array or a scalar of numpy's. If nobody has imported numpy, nothing is."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and (type(value) is numpy.ndarray or isinstance(value, numpy.generic))


def zone_of(moment: datetime | time) -> str | None:
    """The name of its time zone, as zoneinfo, pytz or dateutil has it. None for a mere offset."""
    zone = moment.tzinfo
    if zone is None or zone.utcoffset(None) is not None:
        return None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return str(name or getattr(zone, "_filename", "unnamed")).rpartition("zoneinfo/")[2]


def parts(value: object) -> Mapping[Any, Any] | None:
    """The fields, rows or items of a container, by name. None for anything else."""
    if type(value) in _WITHOUT_PARTS:
        return None
    if type(value) is dict:
        return value
    if is_a_model(value):
        fields, names = vars(value), type(value).__pydantic_fields__
        if [*fields] != [*names]:
            fields = {name: fields.get(name) for name in names}
        extra, private = value.__pydantic_extra__, value.__pydantic_private__
        return fields | (extra or {}) | (private or {}) if extra or private else fields
    if isinstance(value, (list, tuple, deque)):
        return dict(enumerate(value))
    if is_numpy(value):
        return None
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(kind := type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    return None


def difference(before: Any, after: Any, path: str) -> str | None:
    """Where two values differ in value or type, in words.

    A whole number may widen, and what is numpy's may become Python's.
    """
    kind = type(before)
    if kind is type(after) and kind in _EQUAL_IS_THE_SAME and before == after:
        return None
    if kind is not type(after):
        if kind is int and isinstance(after, float | Decimal) and before == after:
            return None
        if is_numpy(before) and not difference(before.tolist(), _as_list(before, after), path):
            return None
    elif kind is datetime:
        # In the repeated hour of autumn, == is false across zones even for one instant.
        is_same = before.utcoffset() == after.utcoffset() and not before - after
        if is_same and zone_of(before) == zone_of(after):
            return None
    elif kind is time:
        if before == after and zone_of(before) == zone_of(after):
            return None
    elif (old := parts(before)) is not None:
        new = parts(after) or {}
        if has_same_keys(old, new) and _bound(before) == _bound(after):
            for name, part in old.items():
                if found := difference(part, new[name], f"{path}.{name}"):
                    return found
            return None
    elif kind in (set, frozenset):
        if has_same_keys(before, after):
            return None
    elif kind not in _WITHOUT_PARTS and is_numpy(before):
        is_alike = (before.dtype, before.shape) == (after.dtype, after.shape)
        if is_alike and (
            before.tobytes() == after.tobytes()
            or not difference(before.tolist(), after.tolist(), path)
        ):
            return None
    elif before == after or (is_nan(before) and is_nan(after)):
        return None
    was, becomes = brief(repr(before), 60), brief(repr(after), 60)
    if was == becomes and kind is not type(after):
        was, becomes = f"the {kind.__name__} {was}", f"a {type(after).__name__}"
    return f"{path} is {was} but would come back from the store as {becomes}. {DECLARE_IT}"


def canonical(key: Any) -> Any:
    """One spelling for all keys that are equal, such as 1.5 and 1.50."""
    if type(key) is str:
        return key
    if is_numpy(key):
        return key.tolist()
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
    if depth > 20:
        return False
    if is_numpy(value) and value.dtype.kind in "biuf":
        return value.dtype.kind == "f" and _has_nan(value)
    if not is_a_model(value):
        if isinstance(value, (str, int, Enum, type)):
            return False
        value = value.tolist() if hasattr(value, "tolist") else value
        value = [*value] if isinstance(value, (set, frozenset)) else value
    inner = parts(value)
    if inner is None:
        if is_nan(value):
            return True
        inner = getattr(value, "__dict__", {})
    return any(map(holds_nan, inner.values(), repeat(depth + 1)))


def _has_nan(floats: Any) -> bool:
    """A roll-out asks at each of its steps, and for a few items numpy's own test is slower."""
    if floats.size <= _FEW_ITEMS:
        return any(map(math.isnan, floats.ravel().tolist()))
    return bool((floats != floats).any())


def is_a_model(value: object) -> TypeGuard[BaseModel]:
    """`isinstance`, which is several times slower for an abstract class."""
    return BaseModel in type(value).__mro__


def _bound(container: object) -> int | None:
    return container.maxlen if isinstance(container, deque) else None


def _as_list(array: Any, after: Any) -> Any:
    return [*after] if array.ndim and type(after) is tuple else after


def has_same_keys(before: Any, after: Any) -> bool:
    """Of two mappings or sets. Equal keys may yet differ in type or zone."""
    if len(before) != len(after):
        return False
    if {*map(type, before), *map(type, after)} in _PLAIN_KEYS:
        return {*before} == {*after}
    twins = {key: key for key in after}
    return all(key in twins and not difference(key, twins[key], "") for key in before)


def sort_sets(value: object, plain: Any) -> Any:
    """Order sets, whose iteration order differs between processes, so that replay is exact."""
    if isinstance(value, set | frozenset) and isinstance(plain, list):
        return sorted(map(sort_sets, value, plain), key=repr)
    inner = parts(value)
    if inner is None:
        return plain
    if isinstance(plain, list) and len(plain) == len(inner):
        return list(map(sort_sets, inner.values(), plain))
    if isinstance(plain, dict):
        matching = dict(zip(plain, inner.values(), strict=False))
        originals = matching if isinstance(value, Mapping) else inner
        return {name: sort_sets(originals.get(name), part) for name, part in plain.items()}
    return plain
