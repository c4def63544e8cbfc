"""What has really happened, kept beside the kernel's rows and never shown to it.

Rows under `truth/` belong to a run, and go when it ends. Those under `real/` are shared, as are
those under `outside/`, which hold no position or instant whatever their numbers look like.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from msgspec import Struct, json
from pydantic import BaseModel

from bt_exec.analysis.verifier.numbering import Counts
from bt_exec.analysis.verifier.setting import NeedsLandings, Setting
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.meanings import Position
from bt_exec.kernel.state.records import RunRecord, decode, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Send
from bt_exec.model.binding import Bound
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import DefinitionError, describe
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import Codec

NOW = "outside/now"
RUNS = "real/runs"
REALITY = "outside/reality"
UNHEARD = "real/unheard"
CAUSED = "real/caused"


@lru_cache(64)
def _codec(model: type) -> Codec:
    return Codec(model, model.__name__)


class Landing(Struct, omit_defaults=True):
    """A call that has taken effect, and has not been undone."""

    tool: str
    key: str
    path: str
    at: Position
    """Where it landed, or for an irreversible call where that was learnt."""
    result: str | None = None
    """What the receiver would answer again. Kept until the unit knows."""


def to_come(chain: int) -> str:
    return f"real/to come/{chain}"


def next_reading(sensor: int) -> str:
    return f"real/sensor/{sensor}"


def of_run(run: str, what: str, name: str = "") -> str:
    return f"truth/{keys.run_number(run)}/{what}/{name}"


def flight(send: Send) -> str:
    return of_run(send.run, "flight", send.call)


class Truth:
    def __init__(self, setting: Setting, view: Overlay) -> None:
        self.setting, self.program, self.view = setting, setting.program, view

    @property
    def now(self) -> int:
        return self.setting.start + (self.load(NOW, 0) if self.setting.clock_runs else 0)

    @property
    def counts(self) -> Counts:
        others, responses = self.load(RUNS, (0, 0))
        return others, responses

    def load(self, key: str, otherwise: Any) -> Any:
        text = self.view.get(key)
        return otherwise if text is None else json.decode(text)

    def save(self, key: str, value: object) -> None:
        self.view.apply({key: encode(value) if value else None})

    def run(self, run_id: str) -> RunRecord:
        run = read(self.view, RunRecord, keys.run(run_id))
        assert run is not None
        return run

    def site(self, run_id: str, path: str) -> Site | None:
        """None if it was grafted, and is gone again."""
        txn = Transaction(self.program, State(self.view), self.now)
        return site_of(txn, txn.run(run_id), path)

    def flights(self, run: str) -> list[Send]:
        return [decode(Send, text) for _, text in self.view.scan(of_run(run, "flight"))]

    def landing(self, run: str, call: str) -> Landing | None:
        text = self.view.get(of_run(run, "landed", call))
        return None if text is None else decode(Landing, text)

    def landings(self, run: str) -> Iterator[tuple[str, Landing]]:
        for key, text in list(self.view.scan(of_run(run, "landed"))):
            yield key.rpartition("/")[2], decode(Landing, text)

    def landed(self, tool: Tool | str) -> list[Any]:
        """The arguments of each landing. Their order is not kept, so that more states are equal."""
        name = getattr(tool, "name", tool)
        if name not in self.program.contracts:
            raise DefinitionError(f"landed() was given {tool!r}, which is not a tool of the unit.")
        if name not in self.setting.remembered:
            raise NeedsLandings(name)
        codec = self.program.contracts[str(name)].tool.arguments
        return [codec.load(text) for text in self.load(f"real/landed/{name}", [])]

    def remember(self, send: Send) -> None:
        if send.tool in self.setting.remembered:
            key = f"real/landed/{send.tool}"
            self.save(key, sorted([*self.load(key, []), send.arguments]))
        if self.program.contracts[send.tool].changes:
            self.save(UNHEARD, [*self.load(UNHEARD, []), [send.key, send.tool, send.arguments]])

    def heard_of(self, key: str, tool: str) -> None:
        """The unit never hears of a dropped command, so that stays until another overwrites it."""
        if not self.program.contracts[tool].changes:
            return
        calls = self.load(UNHEARD, [])
        for at in [at for at, call in enumerate(calls) if call[0] == key][-1:]:
            earlier, heard = calls[:at], calls[at]
            shown = [c for c in earlier if self._changes_of(c, heard) != self._changes_of(heard)]
            self.save(UNHEARD, [call for call in (*shown, *calls[at:]) if call[0] != key])

    def world(self) -> World:
        """The unit's world, with the `changes` of the calls that have landed unknown to it."""
        if not any(contract.changes for contract in self.program.contracts.values()):
            return World(self.program.world, self.view)
        view = Overlay(self.view)
        view.apply(self._changes_of(*self.load(UNHEARD, [])))
        return World(self.program.world, view)

    def _changes_of(self, *calls: list[str]) -> Mapping[str, str | None]:
        world = World(self.program.world, self.view, writable=True)
        for _, tool, text in calls:
            contract = self.program.contracts[tool]
            assert contract.changes is not None
            arguments = contract.tool.arguments.load(text)
            contract.changes(SimpleNamespace(world=world.model, arguments=arguments))
        return world.differences()

    @property
    def reality(self) -> BaseModel:
        first, text = self.setting.examples._reality, self.view.get(REALITY)
        assert first is not None
        if text is None:
            return first.model_copy(deep=True)
        reality: BaseModel = _codec(type(first)).load(text)
        return reality

    def act(self, function: Bound, arguments: object = None) -> Any:
        """Call an effect or a sensor, and keep what it does to reality."""
        reality = self.reality if "reality" in function.takes else None
        given = SimpleNamespace(reality=reality, arguments=arguments, now=to_datetime(self.now))
        try:
            value = function(given)
            if reality is not None:
                self.view.put(REALITY, _codec(type(reality)).dump_unchecked(reality))
        except Exception as error:
            where = self.setting.examples._where
            raise DefinitionError(f"{where}: {function.name} raised {describe(error)}") from error
        return value
