"""Reading a unit's state and ledger, the same way on every driver."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls import restores
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import (
    CallRecord,
    Meta,
    RequestRecord,
    RunRecord,
    SignalRecord,
    SwitchRecord,
    decode,
)
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import id_of
from bt_exec.ledger.events import Entry as KernelEntry
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import Error, brief
from bt_exec.model.values import redaction
from bt_exec.query.rows import Entry, HeldCall, Kept, Request, Restored, Run, Switch

PAGE = 500


class NoSuchEntry(Error):
    def __init__(self, seq: int) -> None:
        super().__init__(f"the ledger has no entry {seq}. It may have been pruned.")


class Records(ABC):
    @abstractmethod
    def _snapshot(self) -> AbstractContextManager[View]: ...

    @abstractmethod
    def _entries(
        self, run: str | None = None, kind: str | None = None
    ) -> Iterator[KernelEntry]: ...

    @abstractmethod
    def _entry(self, seq: int) -> KernelEntry: ...

    def runs(self, *, responses: bool = False) -> list[Run]:
        """Runs, oldest first. A reflex's response is listed if it went wrong, or if asked for."""
        return list(self.each_run(responses=responses))

    def run(self, id_or_key: str, /) -> Run:
        """The run with this id, or else the latest with this key."""
        with self._snapshot() as view:
            return row_of(view, run_named(view, id_or_key))._read_from(self)

    def approvals(self) -> list[Request]:
        return [request for request in self._requests() if request.tool]

    def questions(self) -> list[Request]:
        return [request for request in self._requests() if not request.tool]

    def switches(self) -> list[Switch]:
        with self._snapshot() as view:
            switches = [decode(SwitchRecord, text) for _, text in view.scan(keys.SWITCHES)]
        return [
            Switch._of(switch) for switch in switches if switch.is_engaged or switch.is_followed
        ]

    def kept(self) -> list[Kept]:
        with self._snapshot() as view:
            rows = view.scan(keys.FAILED_SIGNALS)
            return [Kept._of(key, decode(SignalRecord, text)) for key, text in rows]

    def restored(self) -> Restored | None:
        """What a restore is holding, or None. A backup counts before an executive starts on it."""
        with self._snapshot() as view:
            restore, backup = meta_of(view).restore, view.get(keys.BACKUP)
            if restore is None or restore.last_run is not None:
                return None if backup is None else Restored(to_datetime(int(backup)), [])
            held = [HeldCall._of(call, restore) for call in restores.held_calls(view)]
        return Restored(to_datetime(restore.taken), held)

    def roles(self) -> dict[str, list[str]]:
        """Who holds each role now."""
        with self._snapshot() as view:
            return roles.holders(view)

    def ledger(self, *, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        """The ledger in order: all of it, or only one run's entries or those of one kind."""
        return map(Entry._of, self._entries(self._record(run).id if run else None, kind))

    def causes(self, entry: Entry) -> Iterator[Entry]:
        """The entries that led to this one, the nearest first, as far as they are kept."""
        while entry.cause is not None:
            try:
                entry = Entry._of(self._entry(entry.cause))
            except NoSuchEntry:
                return
            yield entry

    def artifact(self, reference: str) -> Any:
        """A large result, by the hash that the ledger gives for it."""
        with self._snapshot() as view:
            text = view.get(keys.artifact(name_in(reference)))
        if text is None:
            raise Error(f"there is no artifact '{brief(reference, 80)}'")
        return redaction.shown(text)

    def sketch(self, version: str) -> Any:
        """What diagrams know of that version of the definition, or None if it was not kept."""
        with self._snapshot() as view:
            return json.loads(view.get(keys.sketch(version)) or "null")

    def each_run(self, *, responses: bool = False) -> Iterator[Run]:
        """The same as `runs`, read a page at a time."""
        after = ""
        while True:
            with self._snapshot() as view:
                page = first(view, keys.RUNS, PAGE, after)
                runs = [decode(RunRecord, text) for _, text in page]
                rows = [row_of(view, run) for run in runs if responses or is_listed(run)]
            yield from (row._read_from(self) for row in rows)
            if len(page) < PAGE:
                return
            after = page[-1][0]

    def _record(self, id_or_key: str) -> RunRecord:
        with self._snapshot() as view:
            return run_named(view, id_or_key)

    def _requests(self) -> list[Request]:
        with self._snapshot() as view:
            found = (keys.request(id) for _, id in view.scan(keys.OPEN_REQUESTS))
            requests = [request for key in found if (request := read(view, RequestRecord, key))]
            return [Request._of(request, run_named(view, request.run)) for request in requests]


class UnitRecords(Records):
    """Records whose unit is at hand, so that stored values can have their types."""

    _program: Program

    @property
    def world(self) -> Any:
        """A copy of the whole world as it is now."""
        with self._snapshot() as view:
            return World(self._program.world, view).snapshot()

    def state(self, id_or_key: str, /) -> Any:
        """A copy of a run's state."""
        run = self._record(id_or_key)
        tree = self._program.trees.get(run.tree)
        return tree.state.load(run.state) if tree and tree.state else from_json(run.state)


def meta_of(view: View) -> Meta:
    return read(view, Meta, keys.META) or Meta()


def is_listed(run: RunRecord) -> bool:
    return not run.is_response or run.status in ("in_doubt", "parked", "failed")


def name_in(given: str) -> str:
    if not isinstance(given, str):
        raise TypeError(f"{type(given).__name__} is not an id. Give its .id, as text.")
    return brief(given, 2000)


def run_named(view: View, id_or_key: str) -> RunRecord:
    name = name_in(id_or_key)
    if (run_id := id_of(view, name)) is None:
        hint = ". It may have been pruned" if meta_of(view).pruned_before else ""
        raise Error(f"there is no run with the id or key '{brief(name, 80)}'{hint}")
    if (run := read(view, RunRecord, keys.run(run_id))) is None:
        raise Error(f"the run {run_id} with the key '{brief(name, 80)}' has been pruned")
    return run


def row_of(view: View, run: RunRecord) -> Run:
    doubtful = [id for id, call in run.calls.items() if call.phase == "in_doubt"]
    calls = (read(view, CallRecord, keys.call(run.id, id)) for id in doubtful)
    requests = open_requests_of(view, run) if run.status == "waiting" else []
    return Run._of(run, [call for call in calls if call], requests)


def open_requests_of(view: View, run: RunRecord) -> list[RequestRecord]:
    calls = (read(view, CallRecord, keys.call(run.id, id)) for id in run.calls)
    ids = [call.request for call in calls if call and call.request] + run.questions
    requests = (read(view, RequestRecord, keys.request(id)) for id in ids)
    return [request for request in requests if request and request.status == "open"]
