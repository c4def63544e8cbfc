"""The hardware that a figure was taken on, and a folder on its disk."""

import os
import platform
import sqlite3
import statistics
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from py_trees.behaviours import Success
from py_trees.composites import Sequence

_IN_MEMORY = ("tmpfs", "ramfs")


@contextmanager
def folder_on_disk(parent: Path) -> Iterator[Path]:
    if not parent.is_dir():
        raise SystemExit(f"{parent} is not a folder.")
    if _file_system(parent) in _IN_MEMORY:
        raise SystemExit(f"{parent} is in memory, where a commit is free. Give --dir a real disk.")
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=parent) as name:
        yield Path(name).resolve()


def hardware(folder: Path) -> dict[str, str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    system = f"{platform.system()} {platform.release().partition('-')[0]}"
    python = f"Python {platform.python_version()}"
    return {
        "machine": f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB",
        "disk": f"{_file_system(folder)}, {_fsync_seconds(folder) * 1000:.2f} ms an fsync",
        "software": f"{system}, {python}, SQLite {sqlite3.sqlite_version}",
        "load": f"{os.getloadavg()[0]:.1f} before the start",
    }


def print_hardware(folder: Path) -> None:
    for name, fact in hardware(folder).items():
        print(f"  {name:<9} {fact}", flush=True)


def node_visit_seconds(ticks: int) -> float:
    """A fixed piece of work, which shows how fast a shared machine is just now."""
    leaves = [Success(str(number)) for number in range(9)]
    tree = Sequence("all", memory=True, children=leaves)
    return timeit.timeit(tree.tick_once, number=ticks) / ticks / (len(leaves) + 1)


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _file_system(folder: Path) -> str:
    with suppress(OSError, ValueError):
        mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
        kinds = {at: kind for _, at, kind, *_ in mounts if folder.resolve().is_relative_to(at)}
        return kinds[max(kinds, key=len)]
    return "an unknown file system"


def _fsync_seconds(folder: Path) -> float:
    """The median for one appended page, which is about the least that a commit can cost."""
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(50):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    return statistics.median(times)
