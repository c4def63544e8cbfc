"""Which reflexes hold, which switches have tripped, and who may re-arm them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import takewhile
from typing import Literal, NamedTuple

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import ReflexRecord, SwitchRecord, decode
from bt_exec.model.budget import Budget
from bt_exec.query.pages import Paged
from bt_exec.query.prospects import room_in
from bt_exec.query.records import Records, meta_of
from bt_exec.query.rows import Entry, Switch

MOST_ONSETS = 500

SwitchKind = Literal["simplex", "property", "tool"]


@dataclass(frozen=True, slots=True)
class ReflexState:
    name: str
    holds: bool
    closes: list[str]
    onsets: int
    error: str
    tripped_by: list[int]
    """Kept signals that hold it until they are redriven."""


@dataclass(frozen=True, slots=True)
class Onset:
    """A reflex's latest. While it holds, `since` is when it began to, perhaps at an earlier one."""

    since: datetime
    time: datetime
    signal: Entry | None
    response: str | None
    """The id of its run."""


class Tripped(NamedTuple):
    """A Simplex on its fallback, a property that has failed, or a tool that is set aside."""

    kind: SwitchKind
    switch: Switch


def reflex_states(records: Records, program: Program) -> list[ReflexState]:
    states = []
    with records._snapshot() as view:
        for name, reflex in program.unit.reflexes.items():
            now = read(view, ReflexRecord, keys.reflex(name)) or ReflexRecord()
            closes = list(reflex.closes)
            states.append(
                ReflexState(name, now.holds, closes, now.onsets, now.error, now.tripped_by)
            )
    return states


def each_tripped(records: Records) -> Iterator[Tripped]:
    """Those of one run come together."""
    with records._snapshot() as view:
        for key, text in view.scan(keys.SWITCHES):
            if (switch := decode(SwitchRecord, text)).is_engaged or switch.is_followed:
                yield Tripped(_kind(key, switch), Switch._of(switch))


def rearming_roles(records: Records, program: Program, switch: str, run: str | None) -> list[str]:
    """Empty if the kernel may let anyone re-arm it.

    Switches in several places may share a name, so those that have tripped are the ones asked.
    """
    with records._snapshot() as view:
        if not run and (switch in meta_of(view).set_aside or view.get(keys.property_error(switch))):
            return []
        stored = [decode(SwitchRecord, text) for _, text in view.scan(keys.switches(run or ""))]
    tripped = {each.rule for each in stored if each.is_engaged and each.name == switch}
    named = {id: rule.role for id, rule in program.switch_policies.items() if rule.name == switch}
    roles = [named.get(id) for id in tripped or named]
    return sorted({role for role in roles if role}) if all(roles) else []


def _kind(key: str, switch: SwitchRecord) -> SwitchKind:
    if switch.rule:
        return "simplex"
    return "tool" if key == keys.set_aside(switch.name) else "property"


def latest_onset(records: Paged, reflex: str) -> Onset | None:
    """None if it has never fired, or if that has been pruned."""
    with records._snapshot() as view:
        record = read(view, ReflexRecord, keys.reflex(reflex)) or ReflexRecord()
        entries = records.ledger_page(record.fired_at - 1, 2).items if record.fired_at else []
        if not entries or entries[0].seq != record.fired_at:
            return None
        fired, after = entries[0], entries[-1]
        is_a_response = after.kind == "run.started" and after.cause == fired.seq
        # An outcome that fires a reflex leads on to the signal of its run, which is not to blame.
        causes = takewhile(lambda entry: entry.kind != "attempt.ended", records.causes(fired))
        signal = next((entry for entry in causes if entry.kind == "signal.accepted"), None)
        since = _holds_since(records, reflex, fired) if record.holds else fired
    return Onset(since.time, fired.time, signal, after.run if is_a_response else None)


def runs_held_by(records: Records, reflex: str) -> list[str]:
    """The runs that it has suspended, or of which it holds a call. Oldest first."""
    with records._snapshot() as view:
        if not (read(view, ReflexRecord, keys.reflex(reflex)) or ReflexRecord()).holds:
            return []
        rows = view.scan(keys.watchers(keys.reflex(reflex)))
        return [*dict.fromkeys(text.partition(" ")[0] for _, text in rows)]


def left_of(records: Records, budget: Budget, now: int) -> Decimal:
    """Calls that are unsettled count as spent (law 13)."""
    with records._snapshot() as view:
        return room_in(view, budget, now, own=Decimal(0))


def _holds_since(records: Paged, reflex: str, latest: Entry) -> Entry:
    """A reflex may fire anew without having let go."""
    if latest.data["onset"] == 1:
        return latest

    def before(kind: str) -> list[Entry]:
        page = records.ledger_page(latest.seq, MOST_ONSETS, kind=kind, order="newest")
        return [entry for entry in page.items if entry.data["reflex"] == reflex]

    cleared = max((entry.seq for entry in before("reflex.cleared")), default=0)
    return [latest, *(entry for entry in before("reflex.fired") if entry.seq > cleared)][-1]
