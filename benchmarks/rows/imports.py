"""The time of the import statement, in a new interpreter."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Trial
from benchmarks.command import ROOT
from benchmarks.table import Bound, Row, best

# The package loads each name when it is first used, so the bare import says little.
WHAT_A_PROGRAM_NEEDS = "from bt_exec import Act, Executive, Signal, Steps, Unit"


def measure(bench: Bench) -> Iterator[Row]:
    peers = {p.title: partial(_ms, p.python, f"import {p.imports}") for p in bench.peers}
    ours: dict[str, Trial] = {
        "bare": partial(_ms, sys.executable, "import bt_exec"),
        "bt_exec": partial(_ms, sys.executable, WHAT_A_PROGRAM_NEEDS),
    }
    times = bench.interleaved(ours | peers, "ms")
    yield Row("**`import bt_exec`**", times["bare"], aim=Bound("≤", 200))
    yield Row("With the names that a durable program needs", times["bt_exec"])
    yield from (Row(name, times[name]) for name in peers)
    if peers:
        faster = best(min, [times[name] for name in peers])
        yield Row("Against the faster peer", times["bare"].over(faster), must=Bound("<", 1))
        yield Row("The same with those names", times["bt_exec"].over(faster), must=Bound("<", 1))


def _ms(python: Path | str, statement: str) -> float:
    code = f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
    return 1000 * float(subprocess.check_output([python, "-c", code], cwd=ROOT))
