"""Whether a switch's monitors have been asked, and what they say of the world with no run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import cast

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state.world import World
from bt_exec.model.clock import Clock
from bt_exec.model.exposure import cleared, hiding_secrets
from bt_exec.query.records import Records, run_named
from bt_exec.query.rows import Entry
from bt_exec.sdk import Breach, Duty
from bt_exec.sdk.context import Context


def has_met_its_monitors(program: Program, switch: str, entries: Iterable[Entry]) -> bool:
    """Whether these entries show a run on the advanced side, which the monitors let it onto."""
    sides = {f"{site.path}/advanced" for site in _sites_of(program, switch)}

    def shows_it(entry: Entry) -> bool:
        if entry.kind == "run.ticked":
            return any(entry.data["statuses"].get(side) in ("R", "S") for side in sides)
        return entry.kind == "simplex.returned" and entry.data["switch"] == switch

    return any(map(shows_it, entries))


@hiding_secrets
def breach_of_the_world(
    records: Records, program: Program, now: int, switch: str, run_id: str | None
) -> tuple[str, Breach] | None:
    """The first monitor to object, and why, of those that read only the world and the clock."""
    with records._snapshot() as view:
        tree = run_named(view, run_id).tree if run_id else None
        watch = SimpleNamespace(look=lambda: World(program.world, view))
        context = cast(Context, SimpleNamespace(watch=watch, clock=Clock(now), instant=now))
        for site in _sites_of(program, switch, tree):
            is_shadow = getattr(site.node, "shadow", False)
            for monitor in () if is_shadow else getattr(site.node, "monitors", ()):
                try:
                    breach = None if monitor.shadow else monitor.check(Duty(context, 0, now))
                except Exception:
                    continue  # It needs what only a run has.
                if isinstance(breach, Breach):
                    return monitor.name, replace(breach, reason=cleared(str(breach.reason)))
    return None


def _sites_of(program: Program, switch: str, only: str | None = None) -> Iterator[Site]:
    for name, tree in program.trees.items():
        for row in sketch.of_sites(tree.sites.values()) if only in (None, name) else ():
            if row.get("family") == "simplex" and row["name"] == switch:
                yield tree.sites[row["path"]]
