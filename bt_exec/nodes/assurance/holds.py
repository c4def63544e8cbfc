"""Holds: a monitor of a temporal property."""

from bt_exec.model.formula import Formula, Per
from bt_exec.sdk import Breach, Duty, Monitor, Property, Proposal, Site


class Holds(Monitor):
    """`formula` must hold at every event and between them, and no proposal may break it.

    With a function as `per`, a run is watched under its own key.
    """

    def __init__(
        self, name: str, formula: Formula, *, per: Per = "unit", shadow: bool = False
    ) -> None:
        super().__init__(name, shadow=shadow)
        self._property = Property(name, formula, per)

    def prepare(self, site: Site) -> None:
        site.tracks(self._property)

    def check(self, duty: Duty) -> Breach | None:
        evidence = duty.context.watch.breach_of(self.name, duty.armed_at)
        return None if evidence is None else Breach("it is broken", evidence)

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        evidence = proposal.breach_of(self.name)
        return None if evidence is None else Breach("the call would break it", evidence)
