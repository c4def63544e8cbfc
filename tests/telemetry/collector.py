"""An OTLP/HTTP receiver on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.executive.parts import PATIENCE


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        collector, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        collector.requests.append((self.path, self.headers, body))
        collector.is_answering.wait(PATIENCE)
        spans = [*spans_in(ExportTraceServiceRequest.FromString(body))]
        status = collector.status_for(spans)
        if status == 200:
            collector.spans += spans
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans = [], []
        self.status_for = lambda spans: 200
        self.is_answering = threading.Event()
        self.is_answering.set()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def outline(self, run="r1"):
        """The run's spans in the order of their starts, each indented under its parent."""
        spans = [span for span in self.spans if span.about["bt_exec.run"] == run]
        spans.sort(key=lambda span: (span.start, span.end))
        ids = {span.id for span in spans}
        assert len(ids) == len(spans)
        assert len({span.trace for span in spans}) == 1

        def lines(span, depth):
            yield "  " * depth + span.name + (f" !{span.about['error.type']}" if span.bad else "")
            for child in spans:
                if child.parent == span.id:
                    yield from lines(child, depth + 1)

        return [line for span in spans if span.parent not in ids for line in lines(span, 0)]


@contextmanager
def collecting():
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield collector
        finally:
            collector.is_answering.set()
            collector.shutdown()


def spans_in(request):
    for resource in request.resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            yield SimpleNamespace(
                name=span.name,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                state=span.trace_state,
                kind=span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                start=span.start_time_unix_nano,
                end=span.end_time_unix_nano,
                about=_values(span.attributes),
                bad=span.status.code == span.status.STATUS_CODE_ERROR,
                why=span.status.message,
                links=[link.span_id.hex() for link in span.links],
                resource=_values(resource.resource.attributes),
            )


def _values(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
