"""The time from handing `credential.compromised` to `bt-exec run` until `revoke` is at the bank.

The desk has 500 runs queued, and every ordinary slot hangs in the bank. It is measured at rest,
and again while it is busy resuming all those runs after a rotation.
"""

import math
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path
from typing import IO, NamedTuple

import bt_exec as bt
from benchmarks.command import ROOT, line, options, positive, run_command
from benchmarks.hung_bank import HungBank, Revoke
from benchmarks.machine import folder_on_disk, print_hardware
from bt_exec.drivers.slots import DEFAULT_SLOTS

QUEUED = 500
RUNS = QUEUED + DEFAULT_SLOTS
AIM_MS = 10
# A hung call is in doubt after five tries, about a minute, and then no longer holds a slot.
ONSETS_A_DESK = 10
PATIENCE = 120
STAGES = ("until its step begins", "in that step", "gate, commit and HTTP")


class Onset(NamedTuple):
    signal: str
    handed_over: datetime
    revoke: Revoke

    @property
    def ms(self) -> float:
        return (self.revoke.arrived - self.handed_over).total_seconds() * 1000


class Desk:
    def __init__(self, pipe: IO[bytes], db: Path, bank: HungBank) -> None:
        self._pipe, self._db, self._bank = pipe, db, bank
        self._ids = (f"e{n}" for n in count())

    def jam(self) -> None:
        for order in range(RUNS):
            self._send("shop", "refund.requested", order=str(order), amount="9.00", reason="late")
        # A call at the bank shows that the store has been made.
        wait_for(lambda: bool(self._bank.hung), "a call to reach the bank")
        self.wait_until_jammed()

    def rotate(self) -> None:
        self._send("security", "credential.rotated")

    def compromise(self) -> Onset:
        """Returns once the desk has suspended every run."""
        handed_over = datetime.now(UTC)
        signal = self._send("security", "credential.compromised")
        onset = Onset(signal, handed_over, self._bank.revokes.get(timeout=PATIENCE))
        wait_for(lambda: self._all_runs_are("suspended"), "the runs to be suspended")
        return onset

    def wait_until_jammed(self) -> None:
        wait_for(lambda: self._all_runs_are("running"), "the runs to queue")
        wait_for(lambda: len(self._bank.hung) == DEFAULT_SLOTS, "every slot to hang")

    def _all_runs_are(self, status: str) -> bool:
        return sum(run.status == status for run in bt.Store(self._db).each_run()) == RUNS

    def _send(self, source: str, type: str, **data: str) -> str:
        self._pipe.write(line(id := next(self._ids), source, type, **data))
        return id


def at_rest(desk: Desk, chance: random.Random) -> Onset:
    # Random, so that the onsets do not keep step with any timer of the executive.
    time.sleep(chance.uniform(0.01, 0.11))
    return desk.compromise()


def while_resuming(desk: Desk, chance: random.Random) -> Onset:
    desk.compromise()
    desk.rotate()
    time.sleep(chance.uniform(0.005, 0.05))
    return desk.compromise()


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--onsets", type=positive, default=100, help="measured in each situation")
    given = parser.parse_args()
    print(f"Reflex latency: {QUEUED} runs queued, {DEFAULT_SLOTS} slots hung; aim {AIM_MS} ms")
    with folder_on_disk(given.dir) as folder:
        print_hardware(folder)
        for title, measure in (("at rest", at_rest), ("while resuming", while_resuming)):
            chance = random.Random(0)
            onsets: list[Onset] = []
            splits: list[list[float]] = []
            for done in range(0, given.onsets, ONSETS_A_DESK):
                db, some = folder / f"{measure.__name__}-{done}.db", []
                with jammed_desk(db) as desk:
                    for _ in range(min(ONSETS_A_DESK, given.onsets - done)):
                        some.append(measure(desk, chance))
                        desk.rotate()
                        desk.wait_until_jammed()
                onsets += some
                splits += stages(some, bt.Store(db))
            report(title, onsets, splits)


@contextmanager
def jammed_desk(db: Path) -> Iterator[Desk]:
    with (
        HungBank() as bank,
        subprocess.Popen(
            run_command("trees.refund_desk", "-", db),
            cwd=ROOT,
            env={**os.environ, "BANK_URL": bank.url, "BT_EXEC_LOG": "error"},
            stdin=subprocess.PIPE,
            bufsize=0,
        ) as child,
    ):
        try:
            assert child.stdin is not None
            desk = Desk(child.stdin, db, bank)
            desk.jam()
            yield desk
        finally:
            child.kill()


def wait_for(condition: Callable[[], bool], what: str) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > give_up:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.05)


def report(title: str, onsets: list[Onset], splits: list[list[float]]) -> None:
    times = sorted(onset.ms for onset in onsets)
    p99 = times[math.ceil(0.99 * len(times)) - 1]
    print(
        f"  {title}: median {statistics.median(times):.1f} ms, p99 {p99:.1f} ms, "
        f"worst {times[-1]:.1f} ms, over {len(times)} onsets"
    )
    medians = map(statistics.median, zip(*splits, strict=True))
    parts = (f"{ms:.1f} ms {stage}" for stage, ms in zip(STAGES, medians, strict=True))
    print(f"    medians: {'; '.join(parts)}")
    # Hung calls time out now and then, and for that moment a slot is free.
    jammed = sum(onset.revoke.hung >= DEFAULT_SLOTS for onset in onsets)
    print(f"    every slot still hung as revoke arrived: {jammed} of {len(times)}", flush=True)


def stages(onsets: list[Onset], store: bt.Store) -> Iterator[list[float]]:
    """Each onset's time in ms, split where the ledger's two steps begin."""
    taken = {entry.data["id"]: entry.time for entry in store.ledger(kind="signal.accepted")}
    judged = {entry.data["key"]: entry.time for entry in store.ledger(kind="call.sent")}
    for signal, handed_over, revoke in onsets:
        moments = (handed_over, taken[signal], judged[revoke.key], revoke.arrived)
        yield [(end - start).total_seconds() * 1000 for start, end in pairwise(moments)]


if __name__ == "__main__":
    main()
