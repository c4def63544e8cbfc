"""Turns what callers hand to a driver into the kernel's events."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.kernel.cloudevent import LARGEST_SIGNAL, TOO_LARGE
from bt_exec.kernel.events import SignalReceived
from bt_exec.model.clock import to_instant, to_text
from bt_exec.model.errors import brief, describe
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
    if isinstance(signal, Signal):
        data = signal.model_dump(mode="json", by_alias=True, round_trip=True)
        signal = {
            "specversion": "1.0",
            "id": id or new_id(),
            "source": next(iter(signal.__signal_sources__), "local"),
            "type": signal.__signal_type__,
            "data": from_json(marked_json(signal, data)) if holds_secret(signal) else data,
        }
    try:
        return from_bytes(
            to_json({**signal, **attributes} if isinstance(signal, Mapping) else signal)
        )
    except ValueError as error:
        return SignalReceived(
            brief(repr(signal), KEPT_OF_UNREADABLE), f"not JSON: {describe(error)}"
        )


def from_bytes(raw: bytes) -> SignalReceived:
    if len(raw) > LARGEST_SIGNAL:
        return unreadable(raw, TOO_LARGE)
    try:
        return SignalReceived(raw.decode())
    except UnicodeDecodeError as error:
        return unreadable(raw, f"not UTF-8 at byte {error.start + 1}")


def unreadable(raw: bytes, problem: str) -> SignalReceived:
    return SignalReceived(raw[:KEPT_OF_UNREADABLE].decode(errors="replace"), problem)
