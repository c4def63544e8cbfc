"""What traces, a scrape and the report cost, in CPU time, on a store of five-step runs."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

import bt_exec as bt
from benchmarks.command import options, positive
from benchmarks.five_steps import JobRequested, unit
from benchmarks.machine import folder_on_disk, print_hardware
from bt_exec.adapters import traced
from bt_exec.analysis.report import report_on
from bt_exec.drivers.store.gauges import Gauges


class Encoder(SpanExporter):
    """Does all that the OTLP exporter does, short of sending."""

    spans = 0

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        encode_spans(spans).SerializeToString()
        self.spans += len(spans)
        return SpanExportResult.SUCCESS


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--jobs", type=positive, default=2000, help="runs in the larger store")
    given = parser.parse_args()
    with folder_on_disk(given.dir) as folder:
        print_hardware(folder)
        large, small, encoder = folder / "large.db", folder / "small.db", Encoder()
        plain = cpu_seconds(lambda: work(bt.Executive(unit, large), given.jobs))
        tracing = cpu_seconds(lambda: work_traced(folder / "traced.db", given.jobs, encoder))
        print(f"A run: {plain / given.jobs * 1e3:.1f} ms, traced {tracing / given.jobs * 1e3:.1f}")
        print(f"A span: {(tracing - plain) / encoder.spans * 1e3:.2f} ms of {encoder.spans:,}")
        work(bt.Executive(unit, small), max(given.jobs // 10, 1))
        for path in (small, large):
            read(bt.Store(path))


def work(executive: bt.Executive, jobs: int) -> None:
    with executive:
        for number in range(jobs):
            executive.submit(JobRequested(job=str(number)))
        executive.wait_until_idle()


def work_traced(path: Path, jobs: int, encoder: Encoder) -> None:
    executive = bt.Executive(unit, path)
    with traced(executive, encoder):
        work(executive, jobs)
        # One for the run, and two for each call.
        while encoder.spans < jobs * 11:
            time.sleep(0.1)


def read(store: bt.Store) -> None:
    scrape = min(cpu_seconds(lambda: Gauges.of(store)) for _ in range(20))
    report = cpu_seconds(lambda: report_on(store))
    tracemalloc.start()
    report_on(store)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{Gauges.of(store).position:,} entries: gauges {scrape * 1e3:.1f} ms, "
        f"report {report:.2f} s and {peak / 1e6:.1f} MB of Python's heap"
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    main()
