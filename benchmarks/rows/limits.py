"""What SQLite and py_trees do alone on this machine."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.machine import node_visit_seconds
from benchmarks.raw_sqlite import rows_a_second
from benchmarks.table import Figure, Row

COMMITS = 2_000
BATCHES, ROWS_A_BATCH = 100, 1_000
TICKS = 3_000


def measure(bench: Bench) -> Iterator[Row]:
    rounds = range(bench.rounds)
    commits = [rows_a_second(bench.new_path(), bench.size(COMMITS), 1) for _ in rounds]
    rows = [rows_a_second(bench.new_path(), bench.size(BATCHES), ROWS_A_BATCH) for _ in rounds]
    visits = [node_visit_seconds(bench.size(TICKS)) * 1e6 for _ in rounds]
    yield Row("**Limits**: SQLite alone, one row a commit", Figure(commits, "commits/s"))
    yield Row(f"SQLite alone, {ROWS_A_BATCH:,} rows a commit", Figure(rows, "rows/s"))
    yield Row("py_trees alone, a visit to a node", Figure(visits, "µs"))
