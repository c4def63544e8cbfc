"""Puts a request's `traceparent` into its signals, so that it is as durable as they are."""

import json
import re
from dataclasses import replace

import msgspec
from starlette.datastructures import Headers

from bt_exec.model.cloudevent import LARGEST_SIGNAL
from bt_exec.server.signal_parsing import Arrival

LONGEST_STATE = 512
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


class _Own(msgspec.Struct):
    traceparent: msgspec.Raw = msgspec.Raw()
    tracestate: msgspec.Raw = msgspec.Raw()


def with_trace_context(arrival: Arrival, headers: Headers) -> Arrival:
    """A signal's own context comes first. Its text is added to, and never written anew."""
    parent, text = headers.get("traceparent", ""), arrival.signal.text
    if arrival.signal.problem or not _TRACEPARENT.fullmatch(parent):
        return arrival
    own = msgspec.json.decode(text, type=_Own)
    if own.traceparent or own.tracestate:
        return arrival
    context = {"traceparent": parent}
    if 0 < len(state := ",".join(headers.getlist("tracestate"))) <= LONGEST_STATE:
        context["tracestate"] = state
    joined = f"{text.rstrip().removesuffix('}')},{json.dumps(context)[1:]}"
    if len(joined.encode()) > LARGEST_SIGNAL:
        return arrival
    return replace(arrival, signal=replace(arrival.signal, text=joined))
