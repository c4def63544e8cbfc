"""Turns what callers hand to a driver into the kernel's events."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from math import inf
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.kernel import mail
from bt_exec.kernel.cloudevent import LARGEST_SIGNAL, TOO_LARGE
from bt_exec.kernel.events import SignalReceived
from bt_exec.model.clock import to_instant, to_text
from bt_exec.model.codec import plain_fields
from bt_exec.model.equality import difference
from bt_exec.model.errors import NotStorable, brief, describe
from bt_exec.model.exact import TAG, draft, mended, undeclared, with_its_tags, written
from bt_exec.model.exposure import cleared, expose, hiding_secrets
from bt_exec.model.secrets import holds_secret, marked_json
from bt_exec.model.signal import Signal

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
    try:
        if isinstance(signal, Signal):
            event["data"] = data_of(signal)
        elif isinstance(signal, Mapping) and "data" in signal:
            event = {
                **signal,
                "data": _in_clear(undeclared(with_its_tags(signal["data"]), by_alias=True)),
            }
        return from_bytes(to_json({**event, **attributes} if isinstance(event, Mapping) else event))
    except (ValueError, NotStorable) as error:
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
        back = mail.validated(kind, data)
        # Pydantic does not validate a default, so one may be of another type.
        defaults = {
            name: value
            for name, value in vars(signal).items()
            if name not in signal.model_fields_set and value is kind.model_fields[name].default
        }
        vars(back).update(defaults)
        return back

    def named(data: Any) -> Any:
        has_aliases = "validation_alias" in repr(kind.__pydantic_core_schema__)
        return _in_clear(data) | ({TAG: mail.BY_NAME} if has_aliases else {})

    with suppress(Exception):
        usual = dump(signal, by_alias=True)
        usual = from_json(marked_json(signal, usual)) if holds_secret(signal) else usual
        if not difference(signal, arrived(usual), label):
            return usual
    data = draft(expose(signal), dump, label)
    try:
        data, problem = mended(signal, data, lambda tried: arrived(named(tried)), label)
    except Exception:
        # It does not fit its own class, and the kernel will say how.
        return named(data)
    if problem:
        raise NotStorable(cleared(problem))
    return named(data)


@lru_cache(1024)
def _simple_fields(kind: type[Signal]) -> list[Any] | None:
    """The types of its fields, if values of those types are sure to arrive as they are."""
    fields = kind.model_fields.values()
    has_aliases = any(field.validation_alias or field.serialization_alias for field in fields)
    return None if has_aliases else plain_fields(kind, (str, bool, int, float))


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


def unreadable(raw: bytes, problem: str) -> SignalReceived:
    return SignalReceived(raw[:KEPT_OF_UNREADABLE].decode(errors="replace"), problem)
