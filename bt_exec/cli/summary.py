"""What `run` and `simulate` print at the end. Its size does not depend on the number of runs."""

from collections import Counter, deque
from collections.abc import Iterable
from pathlib import Path

import bt_exec as bt
from bt_exec.cli.output import command_line, say
from bt_exec.cli.tables import print_table
from bt_exec.views.text import counted

MOST_LISTED = 20
_MOST_PRESSING_FIRST = ("in_doubt", "parked", "failed", "suspended", "waiting", "running")


class Summary:
    def __init__(self, runs: Iterable[bt.Run]) -> None:
        self._counts: Counter[str] = Counter()
        self._latest: deque[bt.Run] = deque(maxlen=MOST_LISTED)
        self._examples: dict[str, bt.Run] = {}
        for run in runs:
            self._counts[run.status] += 1
            self._latest.append(run)
            self._examples[run.status] = run

    @property
    def is_partial(self) -> bool:
        return self._counts.total() > MOST_LISTED

    def print(self) -> None:
        counts = ", ".join(f"{count:,} {status}" for status, count in self._counts.most_common())
        if not counts:
            say("No runs.")
            return
        say()
        print_runs(self._latest)
        say()
        listed = f" The last {MOST_LISTED} are listed." if self.is_partial else ""
        say(f"{counted(self._counts.total(), 'run')}: {counts}.{listed}")

    def print_next_steps(self, db: Path) -> None:
        steps = []
        if self.is_partial:
            steps.append((["runs"], "every run"))
        pressing = [self._examples[s] for s in _MOST_PRESSING_FIRST if s in self._examples]
        for run in (pressing or [*self._latest][-1:])[:1]:
            steps.append((["explain", run.id], f"the story of {run.id} ({run.status})"))
        for words, purpose in steps:
            say(f"Next: {command_line(*words, '--db', db)}  # {purpose}")


def print_runs(runs: Iterable[bt.Run]) -> None:
    print_table(
        ["RUN", "TREE", "KEY", "MODE", "STATUS", "REASON"],
        ([run.id, run.tree, run.key, run.mode, run.status, run.reason] for run in runs),
        empty="No runs.",
    )
