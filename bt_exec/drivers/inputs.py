"""Turns what callers hand to a driver into the kernel's events."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from math import inf, isinf
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.kernel.build.program import Route
from bt_exec.kernel.state import signal_buffer
from bt_exec.ledger.events import SignalReceived
from bt_exec.model import cloudevent
from bt_exec.model.clock import to_datetime, to_instant, to_text
from bt_exec.model.cloudevent import DEEPEST_NESTING, LARGEST_SIGNAL, TOO_LARGE
from bt_exec.model.errors import NotStorable, brief, describe
from bt_exec.model.exposure import cleared, expose, hiding_secrets
from bt_exec.model.signal import Signal
from bt_exec.model.values.codec import plain_fields
from bt_exec.model.values.equality import difference
from bt_exec.model.values.exact import TAG, draft, mended, undeclared, with_its_tags, written
from bt_exec.model.values.given import under_aliases
from bt_exec.model.values.secrets import marked_json
from bt_exec.model.values.unset import holds_unset, leave_out_defaults

Sendable = Signal | Mapping[str, Any] | str | bytes | SignalReceived
"""A signal object, or a CloudEvent as a dict or as JSON."""

KEPT_OF_UNREADABLE = 200


def received(
    signal: Sendable,
    new_id: Callable[[], str],
    id: str | None = None,
    source: str | None = None,
    time: datetime | None = None,
) -> SignalReceived:
    if isinstance(signal, SignalReceived):
        return signal
    given = {"id": id, "source": source, "time": time and to_text(to_instant(time))}
    attributes = {name: value for name, value in given.items() if value is not None}
    if isinstance(signal, str | bytes):
        if attributes:
            raise TypeError("JSON carries its own id, source and time")
        return from_bytes(
            signal.encode(errors="surrogatepass") if isinstance(signal, str) else signal
        )
    event: Any = signal
    if isinstance(signal, Signal):
        event = {
            "specversion": "1.0",
            "id": id or new_id(),
            "source": next(iter(signal.__signal_sources__), "local"),
            "type": signal.__signal_type__,
        }
        if id is None:
            event[cloudevent.SENT_ONCE] = True
    try:
        if isinstance(signal, Signal):
            event["data"] = data_of(signal)
        elif isinstance(signal, Mapping) and not _is_json(signal.get("data")):
            event = {
                **signal,
                "data": _in_clear(
                    undeclared(under_aliases(with_its_tags(signal["data"])), by_alias=True)
                ),
            }
        return from_bytes(to_json({**event, **attributes} if isinstance(event, Mapping) else event))
    except (ValueError, RecursionError, NotStorable) as error:
        problem = describe(error)
        return SignalReceived(
            brief(repr(signal), KEPT_OF_UNREADABLE),
            problem if isinstance(error, NotStorable) else f"not JSON: {problem}",
        )


@hiding_secrets
def data_of(signal: Signal) -> Any:
    """JSON data that arrives as an equal signal, or NotStorable naming the field that would not."""
    kind = type(signal)
    values = vars(signal).values()
    if _simple_fields(kind) == [*map(type, values)] and inf not in values and -inf not in values:
        return signal.model_dump(mode="json")
    label = kind.__name__

    def dump(value: Signal, *, by_alias: bool = False) -> Any:
        return value.model_dump(mode="json", by_alias=by_alias, round_trip=True, warnings=False)

    def arrived(data: Any) -> Signal:
        text = to_json(data)
        if b"Infinity" in text or b"NaN" in text:
            from_json(text, allow_inf_nan=False)
        return signal_buffer.validated(kind, data)

    def is_whole(data: Any) -> bool:
        with suppress(Exception):
            return not difference(signal, arrived(data), label)
        return False

    def named(data: Any) -> Any:
        if TAG in data:
            raise NotStorable(f"{label} cannot be sent as JSON")
        has_aliases = "validation_alias" in repr(kind.__pydantic_core_schema__)
        return _in_clear(data) | ({TAG: signal_buffer.BY_NAME} if has_aliases else {})

    with suppress(Exception):
        usual = dump(signal, by_alias=True)
        if signal_buffer.form_of(kind).secret_names:
            usual = from_json(marked_json(signal, usual))
        if (shorter := _without_unset(signal, usual)) != usual and is_whole(shorter):
            return shorter
        if is_whole(usual):
            return usual
    data = draft(expose(signal), dump, label)
    for name, field in kind.model_fields.items():
        # Pydantic does not validate a default, so only its absence is sure to give it again.
        is_unset = name not in signal.model_fields_set
        if is_unset and not difference(vars(signal).get(name), field.default, name):
            data.pop(name, None)
    try:
        data, problem = mended(signal, data, lambda tried: arrived(named(tried)), label)
    except Exception:
        # It does not fit its own class, and the kernel will say how.
        return named(data)
    if problem:
        raise NotStorable(cleared(problem))
    shorter = named(_without_unset(signal, data))
    return shorter if is_whole(shorter) else named(data)


def _without_unset(signal: Signal, data: dict[str, Any]) -> Any:
    """Its own defaults stay, but for None, so that no deploy moves them."""
    if not holds_unset(signal):
        return data
    own = {name: part for name, part in data.items() if part is not None}
    left = leave_out_defaults(signal, _in_clear(data))
    return {
        name: left.get(name, part) for name, part in data.items() if name in own or name in left
    }


@lru_cache(1024)
def _simple_fields(kind: type[Signal]) -> list[Any] | None:
    """The types of its fields, if values of those types are sure to arrive as they are."""
    fields = kind.model_fields.values()
    has_aliases = any(field.validation_alias or field.serialization_alias for field in fields)
    return None if has_aliases else plain_fields(kind, (str, bool, int, float))


def _is_json(value: Any, depth: int = DEEPEST_NESTING) -> bool:
    if (kind := type(value)) is dict:
        return depth > 0 and all(
            type(k) is str and _is_json(v, depth - 1) for k, v in value.items()
        )
    if kind is list:
        return depth > 0 and all(_is_json(item, depth - 1) for item in value)
    return kind in (str, int, bool, type(None)) or (kind is float and not isinf(value))


def _in_clear(data: Any) -> Any:
    """With secrets as their text. The kernel masks them by the signal's class."""
    return from_json(written(data))


def from_bytes(raw: bytes) -> SignalReceived:
    if len(raw) > LARGEST_SIGNAL:
        return unreadable(raw, TOO_LARGE)
    try:
        return SignalReceived(raw.decode())
    except UnicodeDecodeError as error:
        return unreadable(raw, f"not UTF-8 at byte {error.start + 1}")


def stated_time(signal: SignalReceived, routes: Mapping[str, Route]) -> datetime | None:
    """None for an invalid signal too: it must not move a virtual clock for the others."""
    if signal.problem:
        return None
    try:
        event = cloudevent.parse(signal.text)
        if route := routes.get(event.type):
            signal_buffer.validated(route.signal, event.data)
    except Exception:
        return None
    return None if event.time is None else to_datetime(event.time)


def unreadable(raw: bytes, problem: str) -> SignalReceived:
    return SignalReceived(raw[:KEPT_OF_UNREADABLE].decode(errors="replace"), problem)
