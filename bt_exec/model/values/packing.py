"""Values with no declared type, to JSON and back: attributes, the blackboard, and `exact`'s tags.

Anything that JSON lacks is written as `{"tag": content}`. A class is named by module and
name, and is looked up among those already loaded: reading a store imports nothing but numpy.
"""

import base64
import copy
import dataclasses
import importlib
import json
import math
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary
from zoneinfo import ZoneInfo

from pydantic import BaseModel, SecretBytes, SecretStr

from bt_exec.model.errors import NotStorable
from bt_exec.model.exposure import expose
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.equality import is_numpy, parts, zone_of

DEEPEST = 24
HIDDEN = "hidden"


def _with_zone(moment: datetime | time) -> str:
    """As in RFC 9557: 2026-03-28T09:00:00+01:00[Europe/Berlin]."""
    if (zone := zone_of(moment)) is None:
        return moment.isoformat()
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError):
        raise NotStorable("its time zone has no name. Use zoneinfo.ZoneInfo") from None
    return f"{moment.isoformat()}[{zone}]"


def _datetime(text: str) -> datetime:
    stated, _, name = text.removesuffix("]").partition("[")
    moment = datetime.fromisoformat(stated)
    if not name:
        return moment
    readings = (moment.replace(tzinfo=ZoneInfo(name), fold=fold) for fold in (0, 1))
    fitting = (each for each in readings if moment.utcoffset() in (None, each.utcoffset()))
    # If the zone's rules have changed since, the instant stands.
    return next(fitting, None) or moment.astimezone(ZoneInfo(name))


def _time(text: str) -> time:
    stated, _, name = text.removesuffix("]").partition("[")
    moment = time.fromisoformat(stated)
    return moment.replace(tzinfo=ZoneInfo(name)) if name else moment


_SCALARS: dict[type, tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    float: ("float", repr, float),
    str: (
        "text",
        lambda text: text.encode(errors="surrogatepass").hex(),
        lambda digits: bytes.fromhex(digits).decode(errors="surrogatepass"),
    ),
    Decimal: ("decimal", str, Decimal),
    Fraction: ("fraction", str, Fraction),
    UUID: ("uuid", str, UUID),
    type(Path()): ("path", str, Path),
    bytes: ("bytes", lambda raw: base64.b64encode(raw).decode(), base64.b64decode),
    SecretStr: ("secret", SecretStr.get_secret_value, lambda text: expose(SecretStr(text))),
    SecretBytes: (
        "secret bytes",
        lambda secret: secret.get_secret_value().hex(),
        lambda digits: expose(SecretBytes(bytes.fromhex(digits))),
    ),
    bytearray: ("bytearray", bytearray.hex, bytearray.fromhex),
    datetime: ("datetime", _with_zone, _datetime),
    date: ("date", date.isoformat, date.fromisoformat),
    time: ("time", _with_zone, _time),
    timedelta: (
        "timedelta",
        lambda d: [d.days, d.seconds, d.microseconds],
        lambda d: timedelta(*d),
    ),
}
_READERS = {tag: read for tag, _, read in _SCALARS.values()}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict, "iterator": iter,
}  # fmt: skip
_MAPPINGS = (Counter, OrderedDict, SimpleNamespace)
_MAPPING_READERS: dict[str, Callable[[Any], Any]] = {
    "Counter": Counter,
    "OrderedDict": OrderedDict,
    "SimpleNamespace": lambda d: SimpleNamespace(**d),
}
_ITERATORS = {type(iter(example)) for example in ([0], (0,), range(1), {0}, {0: 0}, "a")}

# Classes defined inside functions cannot be found by name.
_classes_seen: WeakValueDictionary[str, type] = WeakValueDictionary()


def pack(value: Any, label: str, depth: int = 0, hide: Callable[[str], object] = str) -> Any:
    """`value` as JSON data, or NotStorable naming `label`. `hide` wraps each secret's text."""
    kind = type(value)
    if value is None or kind is bool or kind is int or _is_plain(value):
        return value
    if kind in _SCALARS:
        tag, write, _ = _SCALARS[kind]
        try:
            return {tag: hide(write(value)) if tag.startswith("secret") else write(value)}
        except NotStorable as error:
            raise NotStorable(f"{label} cannot be stored: {error}") from None
    if depth > DEEPEST:
        raise NotStorable(f"{label} cannot be stored: it is nested too deeply, or holds itself.")

    def each(items: Any) -> list[Any]:
        return [pack(item, label, depth + 1, hide) for item in items]

    if kind is list:
        return each(value)
    if kind is tuple:
        return {"tuple": each(value)}
    if kind is dict:
        return {"dict": [each(pair) for pair in value.items()]}
    if kind in (set, frozenset):
        return {kind.__name__: sorted(each(value), key=repr)}
    if kind in _MAPPINGS:
        return {
            kind.__name__: [
                each(pair) for pair in (vars(value) if kind is SimpleNamespace else value).items()
            ]
        }
    if kind is defaultdict and isinstance(value.default_factory, type):
        rows = pack(dict(value), label, depth, hide)
        return {"defaultdict": [_name_of(value.default_factory), rows]}
    if kind is deque:
        return {"deque": [each(value), value.maxlen]}
    if kind in _ITERATORS:
        return {"iterator": each(copy.copy(value))}
    if is_numpy(value) and value.dtype.kind in "biufcmMSUV" and not value.dtype.hasobject:
        is_readable = value.dtype.kind in "biuf" and value.dtype.itemsize <= 8
        items = value.ravel().tolist() if is_readable else value.tobytes()
        # A sum is finite only if every item is, and then none needs a tag.
        items = items if is_readable and math.isfinite(sum(items)) else pack(items, label)
        return {
            "numpy": [
                pack(value.dtype.descr, label) if value.dtype.names else value.dtype.str,
                [*value.shape] if kind.__name__ == "ndarray" else None,
                items,
            ]
        }
    if isinstance(value, Enum):
        return {"enum": [_name_of(kind), pack(value.value, label, depth + 1)]}
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return {"namedtuple": [_name_of(kind), each(value)]}
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(kind):
        packed, private = {}, getattr(value, "__pydantic_private__", None) or {}
        for name, part in (parts(value) or {}).items():
            place = f"{label}.{name}"
            if hide is str or is_the_first_edition():
                packed[name] = pack(part, place, depth + 1, hide)
            elif name in private:
                # One that cannot be stored, such as a lock, is the class's to make again.
                with suppress(NotStorable):
                    packed[name] = hidden(pack(part, place, depth + 1))
            elif is_excluded(value, name):
                packed[name] = hidden(pack_or_name(part, place, depth + 1))
            else:
                packed[name] = pack(part, place, depth + 1, hide)
        return {"object": [_name_of(kind), packed]}
    raise NotStorable(
        f"{label} is a {kind.__name__}, which cannot be stored. "
        "Use plain data, a dataclass or a pydantic model."
    )


def pack_or_name(value: Any, label: str, depth: int = 0) -> Any:
    try:
        return pack(value, label, depth)
    except NotStorable:
        return f"<{type(value).__name__}>"


def hidden(packed: Any) -> dict[str, SecretStr]:
    """What a class keeps out of its JSON is stored as a secret, so that the ledger masks it."""
    return {HIDDEN: SecretStr(json.dumps(packed))}


def is_excluded(holder: object, name: str) -> bool:
    field = getattr(type(holder), "__pydantic_fields__", {}).get(name)
    if field and field.exclude_if and not field.exclude:
        return bool(field.exclude_if(getattr(holder, name)))
    return bool(field and field.exclude)


def unpack(data: Any) -> Any:
    if type(data) is list:
        return [unpack(item) if type(item) in (list, dict) else item for item in data]
    if type(data) is not dict:
        return data
    ((tag, content),) = data.items()
    if tag in _READERS:
        return _READERS[tag](content)
    if tag == HIDDEN:
        return unpack(json.loads(content))
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](unpack(content))
    if tag == "deque":
        return deque(unpack(content[0]), content[1])
    if tag in _MAPPING_READERS:
        return _MAPPING_READERS[tag](dict(unpack(content)))
    if tag == "numpy":
        return _numpy(unpack(content[0]), content[1], unpack(content[2]))
    kind = _class_named(content[0])
    if tag == "defaultdict":
        return defaultdict(kind, unpack(content[1]))
    if tag == "enum" and issubclass(kind, Enum):
        return kind(unpack(content[1]))
    if tag == "namedtuple":
        return tuple.__new__(kind, unpack(content[1]))
    return _rebuild(kind, {name: unpack(part) for name, part in content[1].items()})


def _is_plain(value: object) -> bool:
    if type(value) is str:
        return value.isascii() or value.encode(errors="ignore").decode() == value
    return type(value) is float and math.isfinite(value)


def _numpy(dtype: Any, shape: list[int] | None, items: list[Any] | bytes) -> Any:
    """With no shape, a scalar."""
    numpy = sys.modules.get("numpy") or importlib.import_module("numpy")
    if isinstance(dtype, list):
        dtype = numpy.lib.format.descr_to_dtype(dtype)
    if isinstance(items, bytes):
        array = numpy.frombuffer(items, dtype).copy()
    elif numpy.dtype(dtype).kind in "biuf":
        array = numpy.array(items, dtype)
    else:
        raise ValueError(f"an array of {dtype} is given as bytes")
    return array[0] if shape is None else array.reshape(shape)


def _rebuild(kind: Any, fields: dict[str, Any]) -> Any:
    if issubclass(kind, BaseModel):
        private = {name: fields.pop(name) for name in kind.__private_attributes__ if name in fields}
        model = kind.model_construct(**fields)
        for name, value in private.items():
            setattr(model, name, value)
        return model
    instance = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance


def _name_of(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    _classes_seen[name] = kind
    return name


def _class_named(name: str) -> Any:
    module, _, path = name.partition(":")
    try:
        return _classes_seen.get(name) or reduce(getattr, path.split("."), sys.modules[module])
    except (KeyError, AttributeError):
        raise NotStorable(f"the stored class {name} no longer exists") from None
