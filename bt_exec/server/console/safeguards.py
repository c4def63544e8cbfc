"""The state of each reflex, Simplex and budget, what has not worked, and who may re-arm what."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice

from bt_exec.kernel.build import sketch
from bt_exec.model.budget import Budget
from bt_exec.model.clock import SECOND
from bt_exec.query.rows import Back, Run, Switch
from bt_exec.query.runs import details_if_kept
from bt_exec.query.safeguards import (
    Onset,
    ReflexState,
    SwitchKind,
    Tripped,
    each_tripped,
    latest_onset,
    left_of,
    reflex_states,
    runs_held_by,
)
from bt_exec.sdk.drawing import in_words
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.console.effects import Told, outcome, told
from bt_exec.server.console.inbox import FailureCard, failure_card
from bt_exec.server.console.waiting import grave_among, waiting_for
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served, Service

MOST_SWITCHES = 100
MOST_WARNINGS = 20
MOST_LINKED = 10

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
class Response:
    run: Run
    came: Told


@dataclass(frozen=True, slots=True)
class Named:
    id: str
    key: str | None


@dataclass(frozen=True, slots=True)
class ShownReflex:
    """`fired`, `cause` and `response` are of its latest onset. `held` are the first few runs."""

    name: str
    reason: str
    holds: bool
    closes: list[str]
    onsets: int
    error: str
    tripped_by: list[int]
    since: datetime | None
    fired: datetime | None
    cause: str
    response: Response | None
    held: list[Named]
    held_count: int


@dataclass(frozen=True, slots=True)
class ShownBudget:
    name: str
    reason: str
    left: str
    limit: str
    share_left: float
    window: str


@dataclass(frozen=True, slots=True)
class Safeguards:
    reflexes: list[ShownReflex]
    warnings: list[FailureCard]
    """Reflexes' responses that have not worked, and then clean-ups."""
    warnings_left_out: int
    budgets: list[ShownBudget]
    guards: list[Guard]
    switches: list[SwitchCard]
    switches_left_out: int


@router.get("/safeguards")
def safeguards(caller: Reader, service: Served) -> Safeguards:
    with waiting_for(service, caller) as groups:
        grave = grave_among(groups)
        failures = islice(chain.from_iterable(group.each() for group in grave), MOST_WARNINGS)
        warnings = [failure_card(service, failure) for failure in failures]
        left_out = sum(group.count for group in grave) - len(warnings)
        budgets = [_budget(service, budget) for budget in service.program.unit.budgets.values()]
        tripped = sorted(
            each_tripped(service.executive),
            key=lambda each: (each.switch.run is not None, each.switch.back != "rearm"),
        )
        cards = [switch_card(service, caller, each) for each in tripped[:MOST_SWITCHES]]
        guards = _guards(service, [switch for kind, switch in tripped if kind == "simplex"])
        states = reflex_states(service.executive, service.program)
        reflexes = [_reflex(service, state) for state in states]
    return Safeguards(
        reflexes, warnings, left_out, budgets, guards, cards, len(tripped) - len(cards)
    )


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


def _reflex(service: Service, state: ReflexState) -> ShownReflex:
    executive = service.executive
    onset, held = latest_onset(executive, state.name), runs_held_by(executive, state.name)
    run = service.run_if_kept(onset.response) if onset and onset.response else None
    return ShownReflex(
        state.name,
        service.program.unit.reflexes[state.name].reason,
        state.holds,
        state.closes,
        state.onsets,
        state.error,
        state.tripped_by,
        since=onset.since if onset else None,
        fired=onset.time if onset else None,
        cause=_cause(onset) if state.onsets else "",
        response=Response(run, told(service, run, outcome(service, run))) if run else None,
        held=[Named(id, service.run(id).key) for id in held[:MOST_LINKED]],
        held_count=len(held),
    )


def _cause(onset: Onset | None) -> str:
    if onset is None:
        return "Something that has since been pruned from the ledger"
    if onset.signal is None:
        return "No signal, but the passing of time, a call's outcome, a switch or a start"
    return "{type} from {source} (signal {id})".format_map(onset.signal.data)


def _budget(service: Service, budget: Budget) -> ShownBudget:
    left = left_of(service.executive, budget, service.executive._instant())
    share = float(left / budget.limit) if budget.limit else 0.0
    window = in_words(budget.window / SECOND)
    return ShownBudget(budget.name, budget.reason, f"{left:f}", f"{budget.limit:f}", share, window)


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
