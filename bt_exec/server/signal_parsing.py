"""CloudEvents over HTTP: the structured, binary and batch modes all become the kernel's input."""

import json
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

import msgspec
from starlette.datastructures import Headers

from bt_exec.drivers.inputs import from_bytes, unreadable
from bt_exec.ledger.events import SignalReceived
from bt_exec.model import cloudevent
from bt_exec.model.errors import brief
from bt_exec.server.problems import Refusal

STRUCTURED = "application/cloudevents+json"
BATCH = "application/cloudevents-batch+json"
MOST_IN_A_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Arrival:
    """With no `source`, it is no CloudEvent, and can only be recorded as invalid."""

    signal: SignalReceived
    id: str | None = None
    source: str | None = None
    type: str | None = None

    @classmethod
    def of(cls, raw: bytes) -> "Arrival":
        signal = from_bytes(raw)
        if signal.problem:
            return cls(signal)
        try:
            event = cloudevent.parse(signal.text)
        except cloudevent.InvalidSignal as error:
            return cls(unreadable(raw, str(error)))
        if stray := _stray_member(signal.text):
            problem = f"'{brief(stray, 60)}' is no attribute of a CloudEvent. Put it in data"
            signal = unreadable(raw, problem)
        return cls(signal, event.id, event.source, event.type)


def _stray_member(event: str) -> str | None:
    """An extension attribute may have any name, but is never an object or an array."""
    members = msgspec.json.decode(event, type=dict[str, msgspec.Raw])
    members.pop("data", None)
    return next((name for name, raw in members.items() if memoryview(raw)[0] in b"[{"), None)


def media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def as_utf_8(body: bytes) -> bytes:
    """A file from Windows that is posted as it stands has a BOM, and may be UTF-16."""
    encoding = json.detect_encoding(body)
    with suppress(UnicodeDecodeError):
        return body if encoding == "utf-8" else body.decode(encoding).encode()
    return body


def batch_in(body: bytes) -> list[bytes]:
    try:
        events = msgspec.json.decode(body, type=list[msgspec.Raw])
    except RecursionError:
        raise Refusal(400, f"{cloudevent.TOO_DEEP}. Nothing was taken.") from None
    except ValueError as error:
        problem = f"a batch is a JSON array of CloudEvents: {error}. Nothing was taken."
        raise Refusal(400, problem) from None
    if len(events) > MOST_IN_A_BATCH:
        raise Refusal(413, f"a batch holds at most {MOST_IN_A_BATCH:,} signals")
    return [bytes(event) for event in events]


def event_in(headers: Headers, body: bytes) -> bytes:
    """One event as JSON. Its data is never decoded here, so its numbers stay as they were sent."""
    kind = media_type(headers)
    if kind.startswith("application/cloudevents") and kind != STRUCTURED:
        raise Refusal(415, f"{brief(kind, 60)} is not supported: send {STRUCTURED} or {BATCH}")
    if kind != STRUCTURED and any(name.startswith("ce-") for name in headers):
        event = _from_binary(headers, body)
        if len(event) > cloudevent.LARGEST_SIGNAL:
            raise Refusal(413, cloudevent.TOO_LARGE)
        return event
    if body.lstrip().startswith(b"["):
        raise Refusal(400, f"a signal is a JSON object. Send a batch as {BATCH}.")
    return body


def _from_binary(headers: Headers, body: bytes) -> bytes:
    attributes = _attributes(headers)
    if not body:
        return json.dumps(attributes).encode()
    if (kind := media_type(headers)) and not kind.endswith(("/json", "+json")):
        raise Refusal(415, f"the data is {brief(kind, 60)}. Send it as application/json.")
    try:
        # One value and no more, or the body could add attributes of its own.
        data = msgspec.json.decode(body, type=msgspec.Raw)
    except RecursionError:
        raise Refusal(400, cloudevent.TOO_DEEP) from None
    except ValueError as error:
        raise Refusal(400, f"the data is not JSON: {error}") from None
    return msgspec.json.encode({**attributes, "data": data})


def _attributes(headers: Headers) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for header, raw in headers.items():
        if (name := header.removeprefix("ce-")) == header:
            continue
        if name in attributes or name == "data":
            raise Refusal(400, f"the header {brief(header, 60)} is repeated, or is no attribute")
        if len(raw) > 1 and raw[0] == raw[-1] == '"':
            raw = raw[1:-1].replace('\\"', '"').replace("\\\\", "\\")
        try:
            attributes[name] = unquote_to_bytes(raw.encode("latin-1")).decode()
        except UnicodeDecodeError:
            raise Refusal(400, f"the header {brief(header, 60)} is not UTF-8") from None
    return attributes
