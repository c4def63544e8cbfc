"""`GET /metrics`, for Prometheus. Totals are kept in memory, and gauges read only what is open."""

from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from bt_exec.drivers.store.gauges import Gauges
from bt_exec.model.clock import SECOND
from bt_exec.query.safeguards import reflex_states
from bt_exec.server.access import Reader
from bt_exec.server.local import ServedExecutive
from bt_exec.server.series import series_of
from bt_exec.server.service import Served, Service

router = APIRouter(tags=["Metrics"])

TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/metrics", response_class=Response)
def metrics(_: Reader, service: Served) -> Response:
    """Prometheus' text format. Totals count from the start of this process."""
    registry = CollectorRegistry()
    registry.register(_Unit(service))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=TEXT_FORMAT)


class _Unit(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        executive, backlog = self._service.executive, self._service.backlog
        is_up = not (executive.stopped.done() or executive.blocked_by())
        yield _gauge("up", "1 while the executive takes input.", is_up)
        yield _gauge("signals_waiting", "Signals that are not yet durable.", backlog.waiting)
        yield CounterMetricFamily(
            "bt_exec_requests_turned_away", "Posts that got 429 for overload.", backlog.turned_away
        )
        if isinstance(executive, ServedExecutive):
            known = series_of(executive.program, self._service.identities.operators)
            yield from executive.totals.collect(known)
            yield from _open(executive)


def _open(executive: ServedExecutive) -> Iterator[Metric]:
    gauges, program, now = Gauges.of(executive), executive.program, executive._instant()
    waited = max(now - (gauges.oldest_request or now), 0) / SECOND
    reflexes = {reflex.name: reflex.holds for reflex in reflex_states(executive, program)}
    names = [rule.name for rule in program.switch_policies.values() if rule.is_unit_wide]
    switches = {name: name in gauges.engaged for name in names}
    yield _gauges("runs", "Runs that have not ended.", "status", gauges.runs)
    yield _gauges("calls_queued", "Calls that wait for a slot.", "lane", gauges.queued)
    yield _gauge("calls_in_flight", "Attempts under way.", gauges.in_flight)
    yield _gauge("open_requests", "Approvals and questions that wait.", gauges.requests)
    yield _gauge("oldest_request_seconds", "How long the oldest of those has waited.", waited)
    yield _gauge("signals_kept", "Signals that wait for a redrive.", gauges.kept_signals)
    yield _gauges("reflex_holds", "1 while it holds.", "reflex", reflexes)
    yield _gauges("on_fallback", "1 while the whole unit is on its fallback.", "switch", switches)
    yield _gauge("ledger_position", "The seq of the latest entry.", gauges.position)


def _gauge(name: str, words: str, value: float) -> Metric:
    return GaugeMetricFamily(f"bt_exec_{name}", words, value)


def _gauges(name: str, words: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"bt_exec_{name}", words, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
