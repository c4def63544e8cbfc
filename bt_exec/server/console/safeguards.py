"""The state of each reflex and each Simplex, and who may re-arm what."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.kernel.build import sketch
from bt_exec.query.rows import Back, Switch
from bt_exec.query.runs import details_if_kept
from bt_exec.query.safeguards import ReflexState, SwitchKind, Tripped, each_tripped, reflex_states
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served, Service

MOST_SWITCHES = 100

router = data_router()


@dataclass(frozen=True, slots=True)
class SwitchCard:
    name: str
    run: str | None
    run_key: str | None
    since: datetime
    back: Back
    reason: str
    kind: SwitchKind
    roles: list[str]
    may_rearm: bool
    is_released: bool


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
    with one_moment(service.executive):
        tripped = sorted(
            each_tripped(service.executive),
            key=lambda each: (each.switch.run is not None, each.switch.back != "rearm"),
        )
        cards = [switch_card(service, caller, each) for each in tripped[:MOST_SWITCHES]]
        guards = _guards(service, [switch for kind, switch in tripped if kind == "simplex"])
        reflexes = reflex_states(service.executive, service.program)
    return Safeguards(reflexes, guards, cards, len(tripped) - len(cards))


def switch_card(service: Service, caller: Caller, tripped: Tripped) -> SwitchCard:
    kind, switch = tripped
    roles = service.rearming_roles(switch.name, switch.run)
    is_allowed = bool({*roles} & {*caller.roles}) if roles else "operate" in caller.rights
    return SwitchCard(
        switch.name,
        switch.run,
        run.key if (run := details_if_kept(service.executive, switch.run)) else None,
        switch.since,
        switch.back,
        switch.reason,
        kind,
        roles=roles,
        may_rearm=is_allowed and switch._awaits_a_rearm,
        is_released=switch.is_released,
    )


def _guards(service: Service, switches: list[Switch]) -> list[Guard]:
    rules, guards = service.program.switch_policies, []
    runs = (details_if_kept(service.executive, switch.run) for switch in switches)
    trees = {run.id: run.tree for run in runs if run}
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
