"""A turn of a long chat against one of a short chat, and the store that each takes."""

import queue
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.table import Bound, Figure, Row

LONG, SHORT = 2_000, 200
BYTES = 1_000
PATIENCE = 60


class Wrote(bt.Signal, type="wrote"):
    chat: str = "ann"
    text: str


class Talk(BaseModel):
    chat: str


class Desk:
    """One chat on the real executive. Its texts are random, so that no two can share storage."""

    def __init__(self, path: Path) -> None:
        self._path, self._random = path, random.Random(1)
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._turns = self._summaries = 0
        unit = bt.Unit("desk")

        @unit.tool(grant=True)
        def say(text: str) -> None:
            self._answers.put(text)

        serve = unit.prompt("serve", instructions="Help.", reasoner=self._reason)
        unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, state=Talk, name="support")(
            lambda: bt.Chat(serve, hears=Wrote, says=say)
        )
        self.executive = bt.Executive(unit, path)

    def grow_to(self, turns: int) -> int:
        """Returns the bytes that the store then has, with those that are still in its log."""
        while self._turns < turns:
            self._turn()
        self.executive.wait_until_idle(timeout=PATIENCE)
        with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as store:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(store.execute(query).fetchone()[0])

    def cycle(self) -> float:
        """The CPU of a turn in ms, up to and with the next that compacts the history."""
        turns, summaries, began = self._turns, self._summaries, time.process_time()
        while self._summaries == summaries:
            self._turn()
        return (time.process_time() - began) / (self._turns - turns) * 1e3

    def _turn(self) -> None:
        self.executive.send(Wrote(text=self._text()))
        if len(answer := self._answers.get(timeout=PATIENCE)) != BYTES:
            raise SystemExit(f"The work is not right: the chat said {answer!r}.")
        self._turns += 1

    def _reason(self, prompt: bt.Prompt[Any]) -> str:
        self._summaries += prompt.name != "serve"
        return self._text()

    def _text(self) -> str:
        return self._random.randbytes(BYTES // 2).hex()


def measure(bench: Bench) -> Iterator[Row]:
    long, short = bench.size(LONG, 4), bench.size(SHORT, 2)
    old, young = Desk(bench.new_path()), Desk(bench.new_path())
    with old.executive, young.executive:
        small, middle, large = map(old.grow_to, (short, (short + long) // 2, long))
        young.grow_to(short)
        for desk in (old, young):
            desk.cycle()  # The next are whole.
        costs = bench.interleaved({"long": old.cycle, "short": young.cycle}, "ms")
        if any(len(desk.executive.runs()) != 1 for desk in (old, young)):
            raise SystemExit("The work is not right: a chat has taken more than one run.")
    yield Row(f"**CPU of a chat's turn** after {long:,} messages of 1 KB", costs["long"])
    yield Row(f"Against one after {short:,}", costs["long"].over(costs["short"]), Bound("≤", 1.5))
    yield Row(f"The store after {short:,}", Figure([small / 1e6], "MB"))
    yield Row(f"The store after {long:,}", Figure([large / 1e6], "MB"))
    growth = Figure([large - middle], "").over(Figure([max(middle - small, 1)], ""))
    yield Row("Its growth in the second half of that, against the first", growth, Bound("≤", 1.25))
