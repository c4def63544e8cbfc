"""Reads a CloudEvent in JSON. Numbers stay exact, and what is ambiguous is refused."""

import json
import re
from base64 import b64decode
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NoReturn

import msgspec

from bt_exec.model.clock import SECOND, to_datetime, to_instant
from bt_exec.model.errors import brief

LARGEST_SIGNAL = 1024 * 1024
DEEPEST_NESTING = 64
LONGEST_ATTRIBUTE = 1024
LARGEST_EXPONENT = 4000
TOO_LARGE = "the signal is over 1 MiB"
TOO_MANY_DIGITS = "a number has too many digits"
TOO_DEEP = f"the signal is nested more than {DEEPEST_NESTING} deep"

# Also what `date -Ins`, strftime's %z and PostgreSQL write: a comma, +0100 and +01.
_RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d):([0-5]\d|60)(?:[.,](\d+))?([Zz]|[+-]\d\d(?::?[0-5]\d)?)?",
    re.ASCII,
)
_REQUIRED = frozenset(("id", "source", "type"))
_KNOWN = _REQUIRED | {"specversion", "time", "data"}
SENT_ONCE = "btsentonce"
"""An extension attribute: a driver has made up the id, so no sender can repeat the signal."""
_USUAL = _KNOWN | {SENT_ONCE}
_FORM = '{"id": ..., "source": ..., "type": ..., "data": {...}}'
_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidSignal(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class CloudEvent:
    id: str
    source: str
    type: str
    time: int | None
    nanoseconds: int
    data: Any
    is_sent_once: bool = False


def parse(text: str) -> CloudEvent:
    event = _json(text)
    if not isinstance(event, dict):
        raise InvalidSignal("a signal is a JSON object")
    if not _USUAL.issuperset(event):
        _require_lower_case(event)
    if _REQUIRED.isdisjoint(event):
        raise InvalidSignal(f"id, source and type are missing. A signal is a CloudEvent: {_FORM}")
    if event.get("specversion") not in ("1.0", None):
        raise InvalidSignal(f'specversion is {_shown(event["specversion"])}, not "1.0"')
    if event.get("data_base64") is not None:
        event["data"] = _data_in_base64(event)
    time, nanoseconds = (None, 0) if event.get("time") is None else _time(event["time"])
    names = [_attribute(event, name) for name in ("id", "source", "type")]
    once = event.get(SENT_ONCE) is True
    return CloudEvent(names[0], names[1], names[2], time, nanoseconds, event.get("data"), once)


def data_of(accepted: str) -> Any:
    """The data of an event that `parse` has accepted before, without checking it all again."""
    event = _DATA_DECODER.decode(accepted)
    return event.data if event.data_base64 is None else _json(decoded(event.data_base64))


def decoded(data_base64: str) -> str:
    return b64decode(data_base64, validate=True).decode("utf-8-sig")


class _OnlyData(msgspec.Struct):
    data: Any = None
    data_base64: str | None = None


def _data_in_base64(event: dict[str, Any]) -> Any:
    """Brokers put there a payload that they took as bytes, often under a type that says no more."""
    if event.get("data") is not None:
        raise InvalidSignal("it has both data and data_base64. Send only one")
    try:
        text = decoded(event["data_base64"])
    except (ValueError, TypeError):
        raise InvalidSignal("data_base64 is not UTF-8 text in base64. Send JSON in it") from None
    try:
        return _json(text)
    except InvalidSignal as error:
        raise InvalidSignal(f"data_base64: {error}") from None


def _require_lower_case(event: dict[str, Any]) -> None:
    """Or "Time", as C# and Go write it, would pass for an extension and the time be lost."""
    for name in event:
        if (meant := name.strip().lower()) in _KNOWN and meant not in event:
            raise InvalidSignal(f'{_shown(name)} must be spelt "{meant}"')


def _attribute(event: dict[str, Any], name: str) -> str:
    value = event.get(name)
    if value is None:
        raise InvalidSignal(f"{name} is missing")
    if not isinstance(value, str) or not 0 < len(value) <= LONGEST_ATTRIBUTE:
        raise InvalidSignal(
            f"{name} is {_shown(value)}, not text of 1 to {LONGEST_ATTRIBUTE:,} characters"
        )
    return value


def _time(value: object) -> tuple[int, int]:
    if not (isinstance(value, str) and (match := _RFC_3339.fullmatch(value))):
        raise InvalidSignal(f"time is {_shown(value)}, not RFC 3339 such as 2026-03-02T09:00:00Z")
    day, minute, seconds, fraction, offset = match.groups("")
    if not offset:
        raise InvalidSignal(f"time is {_shown(value)}, with no offset. Add Z if it is in UTC")
    microseconds, nanoseconds = divmod(int(fraction[:9].ljust(9, "0")), 1000)
    try:
        start = to_instant(datetime.fromisoformat(f"{day}T{minute}:00{offset.upper()}"))
        instant = start + int(seconds) * SECOND + microseconds
        to_datetime(instant)
    except (ValueError, OverflowError):
        problem = "which is no moment in the years 1 to 9999"
        raise InvalidSignal(f"time is {_shown(value)}, {problem}") from None
    return instant, nanoseconds


def _json(text: str) -> Any:
    too_deep = InvalidSignal(TOO_DEEP)
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InvalidSignal(not_json(error)) from None
    except RecursionError:
        raise too_deep from None
    except InvalidSignal:
        raise
    except (ValueError, ArithmeticError):
        raise InvalidSignal(TOO_MANY_DIGITS) from None
    if text.count("{") + text.count("[") > DEEPEST_NESTING and _is_too_deep(value):
        raise too_deep
    if "\\u" in text and _SURROGATE.search(json.dumps(value, ensure_ascii=False, default=str)):
        raise InvalidSignal("a string holds half of a surrogate pair")
    return value


def not_json(error: json.JSONDecodeError) -> str:
    """The parser's message. It quotes nothing, as the text may hold a secret."""
    line = f"line {error.lineno}, " if error.lineno > 1 else ""
    return f"not JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}"


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [item for c in containers for item in (c.values() if isinstance(c, dict) else c)]
    return True


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members and repr(members[name]) != repr(value):
            raise InvalidSignal(f"{_shown(name)} is given twice, with different values")
        members[name] = value
    return members


def exact_number(text: str) -> float | Decimal:
    """A float where that loses no digit."""
    if repr(nearest := float(text)) == text:
        return nearest
    number = Decimal(text)
    if abs(number.adjusted()) > LARGEST_EXPONENT:
        raise ValueError(TOO_MANY_DIGITS)
    return nearest if Decimal(repr(nearest)) == number else number


def _constant(name: str) -> NoReturn:
    raise InvalidSignal(f"{name} is not a JSON number")


def _shown(value: object) -> str:
    if value and isinstance(value, dict | list):
        # It may be the data, in the wrong place, and hold a secret.
        return "an object" if isinstance(value, dict) else "a list"
    return brief(str(value) if isinstance(value, Decimal) else json.dumps(value, default=str), 60)


_DECODER = json.JSONDecoder(
    parse_float=exact_number, parse_constant=_constant, object_pairs_hook=_object
)
_DATA_DECODER = msgspec.json.Decoder(_OnlyData, float_hook=exact_number)
