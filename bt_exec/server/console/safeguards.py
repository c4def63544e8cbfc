"""The state of each reflex and each Simplex, and who may re-arm what."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bt_exec.kernel.build import sketch
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Back, RunRecord
from bt_exec.query.records import meta_of
from bt_exec.query.rows import Switch
from bt_exec.server import stuck_routes
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served, Service
from bt_exec.server.stuck_routes import ReflexState

MOST_SWITCHES = 100

Kind = Literal["simplex", "property", "tool"]

router = data_router()


@dataclass(frozen=True, slots=True)
class SwitchCard:
    name: str
    run: str | None
    run_key: str | None
    since: datetime
    back: Back
    reason: str
    kind: Kind
    roles: list[str]
    may_rearm: bool


@dataclass(frozen=True, slots=True)
class Guard:
    """A Simplex as it is declared. `tripped` counts the runs, or the unit, on its fallback."""

    name: str
    tree: str
    is_unit_wide: bool
    back: Back
    monitors: dict[str, str]
    tripped: int


@dataclass(frozen=True, slots=True)
class Safeguards:
    reflexes: list[ReflexState]
    guards: list[Guard]
    switches: list[SwitchCard]
    switches_left_out: int


@router.get("/safeguards")
def safeguards(caller: Reader, service: Served) -> Safeguards:
    with service.executive._snapshot():
        switches = service.executive.switches()
        switches.sort(key=lambda switch: (switch.run is not None, switch.back != "rearm"))
        cards = [switch_card(service, caller, switch) for switch in switches[:MOST_SWITCHES]]
        guards, reflexes = _guards(service, switches), stuck_routes.reflexes(caller, service)
    return Safeguards(reflexes, guards, cards, len(switches) - len(cards))


def switch_card(service: Service, caller: Caller, switch: Switch) -> SwitchCard:
    roles = service.rearming_roles(switch.name, switch.run)
    is_allowed = bool({*roles} & {*caller.roles}) if roles else "operate" in caller.rights
    return SwitchCard(
        switch.name,
        switch.run,
        run.key if (run := _run_of(service, switch)) else None,
        switch.since,
        switch.back,
        switch.reason,
        kind_of(service, switch),
        roles=roles,
        may_rearm=is_allowed and switch.back == "rearm",
    )


def kind_of(service: Service, switch: Switch) -> Kind:
    with service.executive._snapshot() as view:
        if not switch.run and switch.name in meta_of(view).set_aside:
            return "tool"
    return "simplex" if switch.run or switch.name in service.program.switch_policies else "property"


def _run_of(service: Service, switch: Switch) -> RunRecord | None:
    """A standing run's switch stays when the run is pruned."""
    with service.executive._snapshot() as view:
        return read(view, RunRecord, keys.run(switch.run)) if switch.run else None


def _guards(service: Service, switches: list[Switch]) -> list[Guard]:
    rules, guards = service.program.switch_policies, []
    trees = {run.id: run.tree for switch in switches if (run := _run_of(service, switch))}
    for name, tree in service.program.trees.items():
        for row in sketch.of_sites(tree.sites.values()):
            rule = rules.get(f"/{row['path']}") or rules.get(row["name"])
            if rule and row.get("family") == "simplex":
                place = (rule.name, None if rule.is_unit_wide else name)
                tripped = sum((s.name, trees.get(s.run or "")) == place for s in switches)
                guards.append(
                    Guard(rule.name, name, rule.is_unit_wide, rule.back, row["monitors"], tripped)
                )
    return guards
