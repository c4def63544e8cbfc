"""`bt-exec run` as a child that is fed through a pipe, and what Linux says of a process."""

import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from benchmarks.command import ROOT, run_command

PATIENCE = 300


class Child:
    def __init__(self, pid: int, signals: IO[bytes], answers: IO[bytes]) -> None:
        self.pid, self._signals, self._answers = pid, signals, answers

    def send(self, *lines: bytes) -> None:
        for line in lines:
            self._signals.write(line)

    def answer(self) -> list[str]:
        """The words of the next line that a tool prints."""
        if not select.select([self._answers], [], [], PATIENCE)[0]:
            raise SystemExit(f"bt-exec run gave no answer in {PATIENCE} s.")
        if not (line := self._answers.readline()):
            raise SystemExit("bt-exec run ended before it answered.")
        return line.decode().split()


@contextmanager
def running(app: str, db: Path) -> Iterator[Child]:
    """The child is killed at the end, so the next start on this store is a recovery."""
    command, pipe = run_command(app, "-", db), subprocess.PIPE
    quiet = {**os.environ, "BT_EXEC_LOG": "error"}
    with subprocess.Popen(
        command, cwd=ROOT, env=quiet, stdin=pipe, stdout=pipe, bufsize=0
    ) as child:
        try:
            assert child.stdin is not None and child.stdout is not None
            yield Child(child.pid, child.stdin, child.stdout)
        finally:
            child.kill()


def peak_megabytes(pid: int) -> float | None:
    """Of resident memory, so far. None once the process has ended."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024 / 1e6
    return None


def cpu_seconds(pid: int) -> float:
    """Of the threads that are alive. The usual counters, at 10 ms, are too coarse for idling."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
