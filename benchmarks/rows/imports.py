"""The time of the import statement, in a new interpreter."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.command import ROOT
from benchmarks.table import Bound, Row, best


def measure(bench: Bench) -> Iterator[Row]:
    peers = {peer.title: partial(_ms, peer.python, peer.imports) for peer in bench.peers}
    times = bench.interleaved({"bt_exec": partial(_ms, sys.executable, "bt_exec"), **peers}, "ms")
    yield Row("**`import bt_exec`**", times["bt_exec"], aim=Bound("≤", 200))
    yield from (Row(name, times[name]) for name in peers)
    if peers:
        faster = best(min, [times[name] for name in peers])
        yield Row("Against the faster peer", times["bt_exec"].over(faster), must=Bound("<", 1))


def _ms(python: Path | str, modules: str) -> float:
    code = f"from time import perf_counter as now; t = now(); import {modules}; print(now() - t)"
    return 1000 * float(subprocess.check_output([python, "-c", code], cwd=ROOT))
