"""`bt-exec send`."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import Queue
from typing import Annotated, Protocol

import typer

import bt_exec as bt
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.lines import Line, SignalFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.on_temporal import connect
from bt_exec.cli.options import SIGNAL_FILE, App, OnTemporal, WholeDb
from bt_exec.cli.output import say, warn
from bt_exec.cli.stores import open_store
from bt_exec.cli.tally import Tally
from bt_exec.drivers.protective import Sieve, protective_signals
from bt_exec.drivers.store import custody, inbox
from bt_exec.drivers.store.clock import wall_clock
from bt_exec.drivers.temporalio.router import read_signal
from bt_exec.kernel.build.program import program_of
from bt_exec.ledger.events import SignalReceived
from bt_exec.query.unit import header_of

LINES_AT_ONCE = 500
CHARACTERS_AT_ONCE = 4_000_000
REPLY_SECONDS = 15
LOOKAHEAD_SECONDS = 1

Fate = bt.Reply | Exception | None
"""What became of a signal. With an exception it was not taken; with None it is yet to be judged."""

_FILE = typer.Argument(metavar="FILE", help=SIGNAL_FILE)


def send(app: App, file: Annotated[str, _FILE], db: WholeDb) -> None:
    """Hand signals to a store or to Temporal, each as its line arrives.

    They are durable whether or not an executive or a worker is up. A bad line is reported, the
    others are taken, and the exit is 1. A signal that is sent twice counts once.
    """
    unit = load_unit(app)
    receiver: _Receiver = _Temporal(unit, db) if isinstance(db, OnTemporal) else _File(unit, db)
    tally, refusals = Tally(), set[str]()
    protective = protective_signals(program_of(unit))
    for line, fate in _handed_over(SignalFile(file), protective, receiver):
        if isinstance(fate, bt.StoreError):
            raise bt.StoreError(f"{fate}. Send it again from {line.place}.")
        if isinstance(fate, Exception):
            if str(fate) not in refusals:
                warn(f"{line.place}: {fate}.")
            refusals.add(str(fate))
            fate = bt.Reply("refused")
        tally.add(line, fate or _foreseen(unit, line.signal))
    tally.print()
    if not receiver.is_answering:
        say(f"Those that are waiting are durable. They count once {receiver.JUDGE} takes them.")
    if tally.has_bad_lines or refusals:
        raise typer.Exit(FINDING)


class _Receiver(Protocol):
    JUDGE: str
    is_answering: bool

    def give(self, signals: list[SignalReceived]) -> list[Fate]: ...

    def promise(self) -> None:
        """Have ordinary calls wait a while for a protective signal that is still to be given."""

    def end_promise(self) -> None: ...


def _handed_over(
    file: SignalFile, protective: Sieve, receiver: _Receiver
) -> Iterator[tuple[Line, Fate]]:
    """If this is cut short, its promise is left to run out: the signal has not been given."""
    if lookahead := file.look_ahead(protective):
        lookahead.wait(LOOKAHEAD_SECONDS)
    given, has_promised = 0, False
    for batch in _as_they_arrive(file):
        given += len(batch)
        if is_to_come := bool(lookahead and lookahead.may_protect_after(given)):
            receiver.promise()
        fates = receiver.give([each.signal for each in batch])
        yield from zip(batch, fates, strict=True)
        if has_promised and not is_to_come:
            receiver.end_promise()
        has_promised = is_to_come
    if has_promised:
        receiver.end_promise()


class _File:
    JUDGE = "an executive"

    def __init__(self, unit: bt.Unit, path: Path) -> None:
        self._store, self.is_answering = open_store(path), True
        self._path, self._name = path, uuid.uuid4().hex
        if (owner := header_of(self._store).unit) not in ("", unit.name):
            raise WrongCall(f"{path} belongs to the unit '{owner}', not '{unit.name}'.")

    def give(self, signals: list[SignalReceived]) -> list[Fate]:
        store = self._store
        try:
            posted = store.send_all(signals)
        except bt.Error as error:
            return [bt.StoreError(str(error).removesuffix("."))] * len(signals)
        if self.is_answering:
            is_up = store.has_executive()
            self.is_answering = is_up and store.reply(posted[-1], wait=REPLY_SECONDS) is not None
        return [store.reply(each) if self.is_answering else None for each in posted]

    def promise(self) -> None:
        with custody.posting(self._path) as db:
            inbox.promise(db, self._name, wall_clock())

    def end_promise(self) -> None:
        with custody.posting(self._path) as db:
            inbox.end_promise(db, self._name)


class _Temporal:
    JUDGE = "a worker"

    def __init__(self, unit: bt.Unit, place: OnTemporal) -> None:
        connection = connect(place.address)
        from bt_exec.drivers.temporalio.handle import Handle

        self._handle, self.is_answering = Handle(unit, connection), True

    def give(self, signals: list[SignalReceived]) -> list[Fate]:
        outcomes = self._handle.post(signals)
        tickets = [each for each in outcomes if not isinstance(each, Exception)]
        replies: list[bt.Reply | None] = [None] * len(tickets)
        if tickets and self.is_answering and self._handle.has_worker():
            replies = self._handle.replies(tickets, REPLY_SECONDS)
        self.is_answering &= None not in replies
        in_turn = iter(replies)
        return [each if isinstance(each, Exception) else next(in_turn) for each in outcomes]

    def promise(self) -> None:
        self._handle.promise()

    def end_promise(self) -> None:
        self._handle.end_promise()


def _foreseen(unit: bt.Unit, signal: SignalReceived) -> bt.Reply:
    """That a signal is invalid can be told with nobody up to judge it."""
    problem = read_signal(program_of(unit).routes, signal)
    return bt.Reply("invalid", problem) if isinstance(problem, str) else bt.Reply("waiting")


def _as_they_arrive(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Batches of the lines that are there. A thread reads, as a read may block for ever."""
    arrived: Queue[Line | BaseException | None] = Queue(LINES_AT_ONCE)

    def read_all() -> None:
        try:
            characters = 0
            for line in lines:
                arrived.put(line)
                if (characters := characters + len(line.signal.text)) >= CHARACTERS_AT_ONCE:
                    arrived.join()
                    characters = 0
            arrived.put(None)
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read_all, name="bt-exec input", daemon=True).start()
    batch: list[Line] = []
    size = 0
    while isinstance(line := arrived.get(), Line):
        arrived.task_done()
        batch.append(line)
        size += len(line.signal.text)
        if arrived.empty() or len(batch) == LINES_AT_ONCE or size >= CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
    if line:
        raise line
