"""What can happen next in a state. Each is a step of a scenario, once its names are known."""

from dataclasses import dataclass
from enum import IntEnum

from bt_exec.analysis.scenario import callers, steps
from bt_exec.analysis.scenario.values import Ending
from bt_exec.kernel.state.records import RequestRecord
from bt_exec.ledger.events import Send


class Cost(IntEnum):
    """Which bound a move counts against. Only free moves can save a run from being stuck."""

    FREE = 0
    FAULT = 1
    CRASH = 2
    INTERVENTION = 3
    REPEAT = 4
    OPTIONAL = 5
    """It need not happen, and has no bound of its own."""


@dataclass(frozen=True)
class Arrive:
    """A signal arrives. `row` lists it as still to come, and then holds `rest`."""

    signal: steps.Send
    row: str
    rest: str | None


@dataclass(frozen=True)
class Sense:
    sensor: int


@dataclass(frozen=True)
class End:
    send: Send
    ending: Ending


@dataclass(frozen=True)
class Land:
    """An attempt takes effect, and the executive crashes before it hears of that."""

    send: Send
    ending: Ending


@dataclass(frozen=True)
class Reply:
    request: RequestRecord
    by: str
    decision: str
    value: object = None


@dataclass(frozen=True)
class Cancel:
    run: str


@dataclass(frozen=True)
class Settle:
    """An operator looks it up, and says truly whether a call in doubt happened."""

    run: str
    key: str
    tool: str
    result: str | None


@dataclass(frozen=True)
class Rearm:
    switch: str
    run: str
    by: str


@dataclass(frozen=True)
class Ask:
    """A caller asks for the example call at this `place` in a `chain`, perhaps again."""

    call: callers.Call
    chain: int
    place: int


@dataclass(frozen=True)
class Withdraw:
    """A caller cancels the asking whose ticket is in `row`."""

    call: callers.Call
    row: str


@dataclass(frozen=True)
class Close:
    step: callers.Close


@dataclass(frozen=True)
class Wake:
    """Whatever has come due is done."""


@dataclass(frozen=True)
class Restart:
    pass


@dataclass(frozen=True)
class Pass:
    """Time passes, until the next timer or sensor."""

    length: int


@dataclass(frozen=True)
class Crash:
    landed: tuple[Land, ...]
    down: int


Input = (
    Arrive
    | Sense
    | End
    | Land
    | Reply
    | Cancel
    | Settle
    | Rearm
    | Ask
    | Withdraw
    | Close
    | Wake
    | Restart
)
"""What the machine takes. `Pass` and `Crash` are made of these and a change of the clock."""
Move = Input | Pass | Crash

OPERATOR = "an operator"
