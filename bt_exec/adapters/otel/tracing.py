"""The public face of the adapter. OpenTelemetry is loaded only when it is entered."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bt_exec.drivers.sqlite.executive import AsyncExecutive, Executive
from bt_exec.model.errors import Error, needs_extra

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter


@contextmanager
def traced(
    executive: Executive | AsyncExecutive, exporter: "SpanExporter | None" = None
) -> Iterator[None]:
    """Send the executive's runs as traces: `with traced(executive), executive: ...`.

    With no `exporter` they go by OTLP over HTTP, as the OTEL_* variables say. Leaving waits up to
    five seconds for the last spans. Any that are left go out the next time.
    """
    if not isinstance(executive, Executive | AsyncExecutive):
        raise Error("traced() takes a bt.Executive or a bt.AsyncExecutive.")
    with needs_extra("otel"):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        from bt_exec.adapters.otel.follower import Follower

    sender = exporter or OTLPSpanExporter()
    follower = Follower(executive, sender)
    try:
        yield
    finally:
        follower.close()
        if exporter is None:
            sender.shutdown()
