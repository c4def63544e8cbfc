"""Which reflexes hold, which switches have tripped, and who may re-arm them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import ReflexRecord, SwitchRecord, decode
from bt_exec.query.records import Records, meta_of
from bt_exec.query.rows import Switch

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
