"""A peer as the benchmark sees it: an environment of its own, and set-ups to try in it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.command import ROOT


class Setup(NamedTuple):
    way: str
    at_once: int = 1

    def __str__(self) -> str:
        return f"{self.way}, {self.at_once} at once"


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    imports: str
    """What a durable program must import."""
    for_many_runs: tuple[Setup, ...]
    for_one_run: tuple[Setup, ...]

    @cached_property
    def python(self) -> Path:
        """Makes the environment, the first time and when the requirements change."""
        home = ROOT / ".peers" / self.name.lower()
        python, installed = home / "bin" / "python", home / "installed"
        wanted = "\n".join([sys.version, *self.requirements])
        if not installed.exists() or installed.read_text() != wanted:
            print(f"  installing {self.name} in {home}", file=sys.stderr)
            self._run(sys.executable, "-m", "venv", "--clear", home)
            self._run(python, "-m", "pip", "install", "--quiet", *self.requirements)
            installed.write_text(wanted)
        return python

    @cached_property
    def title(self) -> str:
        code = f"from importlib.metadata import version; print(version({self.name!r}))"
        return f"{self.name} {self._run(self.python, '-c', code).strip()}"

    def rate(self, setup: Setup, db: Path, runs: int, steps: int) -> float:
        """Steps a second, on a new store."""
        program = f"benchmarks.peers.with_{self.name.lower()}"
        words = (db, runs, steps, setup.way, setup.at_once)
        answer = json.loads(self._run(self.python, "-m", program, *words))
        if answer["steps"] != runs * steps:
            raise SystemExit(f"{self.name} ran {answer['steps']:,} steps of {runs * steps:,}.")
        return float(answer["steps"] / answer["seconds"])

    def _run(self, *words: object) -> str:
        command = [str(word) for word in words]
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if ended.returncode:
            raise SystemExit(
                f"{ended.stderr}\n{self.name} failed. --no-peers leaves the peers out."
            )
        return ended.stdout


PEERS = (
    Peer(
        "DBOS",
        requirements=("dbos==3.9.*",),
        imports="dbos",
        for_many_runs=(
            Setup("threads"),
            Setup("threads", 2),
            Setup("threads", 8),
            Setup("tasks", 16),
            Setup("background", 8),
            Setup("queue", 8),
        ),
        for_one_run=(Setup("threads"), Setup("tasks")),
    ),
    Peer(
        "LangGraph",
        requirements=("langgraph==1.3.*", "langgraph-checkpoint-sqlite==3.*"),
        imports="langgraph.graph, langgraph.checkpoint.sqlite",
        for_many_runs=(
            Setup("threads"),
            Setup("threads", 4),
            Setup("connections", 2),
            Setup("tasks"),
            Setup("tasks", 16),
        ),
        for_one_run=(Setup("threads"), Setup("loop"), Setup("tasks")),
    ),
)
