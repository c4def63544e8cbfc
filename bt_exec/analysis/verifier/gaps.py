"""What a complete search has not put to the test, so that a pass does not read as more."""

from collections.abc import Iterator

from bt_exec.analysis.verifier import laws
from bt_exec.analysis.verifier.bookkeeping import chats_of
from bt_exec.analysis.verifier.search import Search
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome, SessionOpened


def never_judged(search: Search) -> str:
    """Why it is no pass, if a declared property was judged in no state, or no gateway called."""
    examples = search.space.setting.examples
    if (idle := _idle_gateways(search)) and not (
        _known(search, "asked") or examples._leaves_gateways_out
    ):
        if examples._calls:
            return f"{idle[0]} took none of the example calls. Check their by= and run="
        return f"nothing calls {idle[0]}. Give example calls=, or calls=[] to leave it out"
    waiting = [each for each in search.space.setting.examples._invariants if each.only_at_the_end]
    if not waiting or search.has_an_end:
        return ""
    return f"no path comes to an end within the bounds, so '{waiting[0].name}' was never judged"


def properties(search: Search) -> tuple[str, ...]:
    """Those that the search decides, and that this unit could break."""
    trees = search.space.setting.program.trees.values()
    has_loops = any(tree.has_perishables for tree in trees)
    reacts = any(site.alternatives for tree in trees for site in tree.sites.values())
    left_out = {
        laws.FRESH: not has_loops,
        laws.HARMLESS: not (has_loops or reacts),
        laws.CONFIRMED: not chats_of(search.space.setting.program),
        laws.JOINED: not _known(search, "asked"),
        laws.PROGRESS: search.leaves_runs_going,
        laws.NO_ERRORS: search.space.setting.examples._may_raise,
    }
    always = (name for name in laws.ALWAYS if not left_out.get(name))
    return (*always, *search.space.machine.claims.names)


def unreached(search: Search) -> tuple[str, ...]:
    reached = _known(search, "reached")
    return tuple(
        path
        for tree in search.space.setting.program.trees.values()
        for path, site in tree.sites.items()
        if path not in reached and (site.parent is None or site.parent.path in reached)
    )


def never_happened(search: Search) -> Iterator[str]:
    program = search.space.setting.program
    arrived, done = _known(search, "arrived"), _known(search, "done")
    for name, route in program.routes.items():
        if name not in arrived and not issubclass(route.signal, Notice | Outcome | SessionOpened):
            yield f"{name} arrives"
    yield from (f"{name} is done" for name in program.unit.tools if name not in done)


def unchecked(search: Search) -> Iterator[str]:
    space, program = search.space, search.space.setting.program
    claims, invariants = space.machine.claims, space.setting.examples._invariants
    yield from (f"any I/O or clock of {path}" for path in program.foreign())
    yield from (f"the rule '{name}'" for name in claims.unchecked)
    yield from (f"{name}, which took no example call" for name in _idle_gateways(search))
    unedited = sorted(_known(search, "editable") - _known(search, "edited"))
    yield from (f"what approvers may change in {name} (edits= gives examples)" for name in unedited)
    paid = {budget.name for each in program.contracts.values() for budget in each.pays_from}
    yield from (f"what requests to reasoners add to '{name}'" for name in sorted(paid))
    if search.leaves_runs_going:
        yield f"'{laws.PROGRESS}', because a run can still be going at the horizon"
    if space.met_the_horizon:
        at_the_end = (each.name for each in invariants if each.only_at_the_end)
        yield from (f"'{name}' on the paths that meet the horizon" for name in at_the_end)
    timed = ["a function that reads the clock"] if program.taken & {"now", "clock"} else []
    timed += [f"the window of '{name}'" for name in claims.timed]
    yield from (f"{what}, between timers (moments= adds some)" for what in timed)


def errors(search: Search) -> tuple[str, ...]:
    return tuple(sorted(_known(search, "error")))


def _idle_gateways(search: Search) -> list[str]:
    trees, asked = search.space.setting.program.trees, _known(search, "asked")
    gateways = (tree.gateway for name, tree in trees.items() if name not in asked)
    return [f"the gateway at {site.path}" for site in gateways if site]


def _known(search: Search, kind: str) -> set[str]:
    return {what for of_kind, what in search.space.machine.known if of_kind == kind}
