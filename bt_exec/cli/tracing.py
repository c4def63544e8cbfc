"""Turns traces on when the OTEL_* variables ask for them. No fault in those stops the work."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import bt_exec as bt
from bt_exec.cli.output import warn
from bt_exec.model.errors import brief, describe, needs_extra


@contextmanager
def traced_if_asked(executive: object) -> Iterator[None]:
    with ExitStack() as stack:
        if exporter := _exporter_asked_for():
            try:
                stack.enter_context(_traced(executive, exporter))
            except bt.StoreError:
                raise
            except Exception as error:
                warn(f"warning: no traces are sent: {describe(error)}")
        yield


def _exporter_asked_for() -> str | None:
    exporter = _setting("OTEL_TRACES_EXPORTER") or ("otlp" if _otlp_setting("ENDPOINT") else "none")
    return None if exporter == "none" or _setting("OTEL_SDK_DISABLED") == "true" else exporter


def _traced(executive: object, exporter: str) -> AbstractContextManager[None]:
    if not isinstance(executive, bt.Executive):
        raise bt.Error("they are read from a store in a file, and not from Temporal.")
    from bt_exec.adapters.otel.tracing import traced

    if exporter == "console":
        with needs_extra("otel"):
            from opentelemetry.sdk.trace.export import ConsoleSpanExporter

        return traced(executive, ConsoleSpanExporter(out=sys.stderr))
    if exporter != "otlp":
        given = brief(exporter, 40)
        raise bt.Error(f"OTEL_TRACES_EXPORTER is '{given}'. Use otlp, console or none.")
    if (protocol := _otlp_setting("PROTOCOL")) not in ("", "http/protobuf"):
        raise bt.Error(f"the OTLP protocol is '{brief(protocol, 40)}'. Use http/protobuf.")
    # It warns of each retry, and of each sender's malformed tracestate.
    logging.getLogger("opentelemetry").setLevel(logging.ERROR)
    return traced(executive)


def _otlp_setting(name: str) -> str:
    return _setting(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _setting(f"OTEL_EXPORTER_OTLP_{name}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
