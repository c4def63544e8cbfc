"""The rules by which a Simplex gives control back to its advanced side (law 17)."""

from dataclasses import dataclass
from typing import Literal

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.fingerprint import digest
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.switch_policy import SwitchPolicy, unit_wide
from bt_exec.kernel.build.tree import clock_offers
from bt_exec.model.binding import Function, name_of
from bt_exec.model.clock import Duration, positive_span

Scope = Literal["run", "unit"]


@dataclass(frozen=True)
class Rearm:
    """When an operator says so: anyone who can write the store, or only a holder of `role`."""

    role: str | None = None

    def in_words(self) -> str:
        return f"back when {self.role or 'an operator'} re-arms"


@dataclass(frozen=True)
class Dwell:
    """When `when` has held of the world for `time` without a break, since the switch.

    Make it stricter than the monitors, or control will swing to and fro.
    """

    when: Function
    time: Duration

    def in_words(self) -> str:
        return f"back after {sketch.in_words(self.time)} of {name_of(self.when, 'its condition')}"


def declare_switch(site: Site, scope: Scope, back: Rearm | Dwell | None) -> SwitchPolicy:
    if scope not in ("run", "unit"):
        raise site.error(f"scope is {scope!r}. Use 'run' or 'unit'.")
    program, name, is_unit_wide = site.tree.program, site.node.name, scope == "unit"
    identity = (name if is_unit_wide else f"/{site.path}", name, is_unit_wide)
    if back is None:
        rule = SwitchPolicy(*identity, "never")
    elif isinstance(back, Rearm):
        if back.role is not None:
            program.require_role(back.role, site.path)
        rule = SwitchPolicy(*identity, "rearm", back.role)
    elif isinstance(back, Dwell):
        when = program.bind(back.when, [program.world_offer, *clock_offers()], site.path, "world")
        time = positive_span(back.time, f"{site.path}: the dwell")
        rule = SwitchPolicy(
            *identity, "dwell", None, time, digest(back.when), when, site.tree.declaration.poll
        )
    else:
        raise site.error(f"back is {back!r}. Give None, bt.Rearm() or bt.Dwell(...).")
    shared = program.switch_policies.setdefault(rule.id, rule)
    program.note_settings(rule)
    # Under another switch, a run that is on the fallback would be handed back by no rule.
    site.traits["switch"] = unit_wide(name) if is_unit_wide else "its own"
    if shared != rule:
        raise site.error(f"another unit-wide Simplex is named '{name}', with another back=.")
    return shared
