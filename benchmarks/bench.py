"""What every row is given: a folder, the number of rounds, the sizes, and what to compare."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from benchmarks import release
from benchmarks.command import ROOT
from benchmarks.peers.peer import Peer
from benchmarks.table import Bound, Figure, Row, amount

Trial = Callable[[], float]


@dataclass(frozen=True, eq=False)
class Bench:
    folder: Path
    rounds: int
    scale: float
    peers: Sequence[Peer]
    release: Path | None = None
    """A checkout of the last release."""
    _numbers: "count[int]" = field(default_factory=count)

    def size(self, full: int, least: int = 1) -> int:
        return max(round(full * self.scale), least)

    def new_path(self, suffix: str = ".db") -> Path:
        return self.folder / f"{next(self._numbers)}{suffix}"

    def each_version(self, trial_in: Callable[[Path], Trial]) -> dict[str, Trial]:
        """The same trial in this checkout, and in the release's if there is one."""
        theirs = {release.TITLE: trial_in(self.release)} if self.release else {}
        return {"bt_exec": trial_in(ROOT)} | theirs

    def against_the_release(
        self, rates: dict[str, Figure], must: Bound, aim: Bound | None = None
    ) -> Iterator[Row]:
        if theirs := rates.get(release.TITLE):
            yield Row(release.TITLE, theirs)
            yield Row("Against that commit", rates["bt_exec"].over(theirs), must, aim)

    def interleaved(self, trials: dict[str, Trial], unit: str) -> dict[str, Figure]:
        """Each round takes every trial once, and in the opposite order to the round before."""
        values: dict[str, list[float]] = {name: [] for name in trials}
        for number in range(self.rounds):
            for name in reversed(trials) if number % 2 else trials:
                values[name].append(trials[name]())
                note(f"{name}: {amount(values[name][-1], unit)}")
        return {name: Figure(taken, unit) for name, taken in values.items()}


def note(progress: str) -> None:
    print(f"  {progress}", file=sys.stderr, flush=True)
