"""Turns our spans into those of OpenTelemetry's SDK."""

import hashlib
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from bt_exec.query.rows import Entry
from bt_exec.views.traces.past import Origin, Recent
from bt_exec.views.traces.spans import Span, Spans


class Recorder(IdGenerator, SpanProcessor):
    """Makes the SDK's spans, with its sampler and limits, under ids that the ledger decides."""

    def __init__(self, unit: str) -> None:
        named = Resource.create({SERVICE_NAME: unit}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=named, id_generator=self, shutdown_on_exit=False)
        self._provider.add_span_processor(self)
        self._tracer = self._provider.get_tracer("bt_exec", version("bt-exec"))
        self._unit, self._identity = unit, ""
        self._runs: Recent[str, trace.SpanContext] = Recent()
        self._ids = (0, 0)
        self._ended: list[ReadableSpan] = []

    def generate_trace_id(self) -> int:
        return self._ids[0]

    def generate_span_id(self) -> int:
        return self._ids[1]

    def on_end(self, span: ReadableSpan) -> None:
        self._ended.append(span)

    def record(self, spans: Spans, page: list[Entry], identity: str) -> list[ReadableSpan]:
        self._identity, self._ended = identity, []
        for origin, span in spans.of(page):
            if (run := self._context_of(origin)).trace_flags.sampled:
                follows = span.parent is None and origin.follows
                earlier = spans.past.origin(follows) if follows else None
                links = [trace.Link(self._context_of(earlier))] if earlier else []
                self._record(origin, span, run, links)
        return self._ended

    def _record(
        self, origin: Origin, span: Span, run: trace.SpanContext, links: list[trace.Link]
    ) -> None:
        if span.parent is None:
            parent = _sender_of(origin)
        else:
            above = self._id(origin, span.parent, 8)
            context = trace.SpanContext(
                run.trace_id, above, False, run.trace_flags, run.trace_state
            )
            parent = trace.set_span_in_context(trace.NonRecordingSpan(context), Context())
        self._ids = run.trace_id, self._id(origin, span.id, 8)
        attributes = {"bt_exec.unit": self._unit, "bt_exec.run": origin.run, **span.attributes}
        made = self._tracer.start_span(
            span.name, parent, trace.SpanKind[span.kind], attributes, links, span.start
        )
        if span.error:
            made.set_attribute("error.type", span.error[0])
            made.set_status(trace.StatusCode.ERROR, span.error[1])
        made.end(span.end)

    def _context_of(self, origin: Origin) -> trace.SpanContext:
        """That of the run's own span. It is never ended here, only started to ask the sampler."""
        if origin.run not in self._runs:
            self._ids = self._id(origin, 0, 16), self._id(origin, origin.seq, 8)
            span = self._tracer.start_span(f"run {origin.tree}", _sender_of(origin))
            self._runs[origin.run] = span.get_span_context()
        return self._runs[origin.run]

    def _id(self, origin: Origin, seq: int, size: int) -> int:
        """With the run's start in it, as a store that is restored uses its numbers again."""
        name = f"{self._identity} {origin.run} {origin.start} {seq}".encode()
        return int.from_bytes(hashlib.blake2b(name, digest_size=size).digest()) or 1


def _sender_of(origin: Origin) -> Context:
    return TraceContextTextMapPropagator().extract(origin.carrier, Context())
