"""A person gives control back: to the advanced side of a Simplex, a failed property or a tool
that was set aside (law 17).
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import AwareDatetime

from bt_exec.commands.declaring import (
    Argument,
    Body,
    Driver,
    Http,
    Option,
    R,
    Shell,
    command,
    name_of,
    route_of,
    subcommand_of,
)
from bt_exec.kernel.flow import standing
from bt_exec.kernel.safety import deaths, roles, switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    SwitchRecord,
)
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction, id_of
from bt_exec.ledger.events import Reply
from bt_exec.ledger.facts import Fact, InputDeclined
from bt_exec.model.clock import to_instant
from bt_exec.model.errors import Error, StoreError, brief
from bt_exec.query.records import Records, name_in


class PropertyRearmed(Fact):
    KIND = "property.rearmed"
    property: str
    by: str


class RearmRefused(InputDeclined):
    KIND = "rearm.refused"


@dataclass(frozen=True)
class RearmAsked(Asked):
    """Give control back to the advanced side of the unit's switch `name`, or of one `run`'s."""

    KIND = "rearm.asked"
    name: str
    run: str
    by: str
    at: int

    def apply(self, txn: Transaction) -> None:
        self._release(txn)
        standing.after_a_rearm(txn, self.run)

    def as_recorded(self, txn: Transaction) -> Self:
        return replace(self, run=id_of(txn.view, self.run) or self.run) if self.run else self

    def with_the_clock_put_right(self, error: int) -> Self:
        return replace(self, at=self.at + error)

    def _release(self, txn: Transaction) -> None:
        if txn.view.get(keys.property_error(self.name)) is not None and not self.run:
            txn.view.delete(keys.property_error(self.name))
            txn.record(PropertyRearmed(property=self.name, by=self.by))
            wakeups.changed(txn, keys.property_error(self.name))
            return
        if deaths.is_set_aside(txn, self.name) and not self.run:
            deaths.rearm(txn, self.name, self.by)
            return
        engaged = switches.engaged_in(txn, self.run)
        found = [
            k for k, switch in engaged.items() if (switch.name, switch.run) == (self.name, self.run)
        ]
        if not found:
            place = f"of {brief(self.run, 40)}" if self.run else "of the unit"
            detail = f"no switch {place} named '{brief(self.name, 60)}' is on its fallback"
            txn.decline(RearmRefused("unknown", detail))
        for key in found:
            switch = txn.load_or_new(SwitchRecord, key)
            rule = txn.program.switch_policies.get(switch.rule)
            if rule is None or rule.back != "rearm":
                detail = f"'{switch.name}' is not declared with back=bt.Rearm()"
                txn.decline(RearmRefused("invalid", detail), switch.run or None)
            elif self.at < switch.engaged_at:
                detail = f"'{switch.name}' has switched again since {brief(self.by, 60)} asked"
                txn.decline(RearmRefused("stale", detail), switch.run or None)
            elif rule.role and not roles.holds(txn, self.by, rule.role):
                detail = f"{brief(self.by, 60)} does not hold the role {rule.role}"
                txn.decline(RearmRefused("unauthorised", detail), switch.run or None)
            else:
                switches.release(txn, key, switch, self.by, by_a_person=True)


@command("/switches/rearm", right="read")
def rearm(self: Driver[R], switch: str, *, by: str, run: str | None = None) -> R:
    """Give control back to the advanced side of the unit's `switch`, or of that of one run."""
    return self._submit(RearmAsked(brief(switch), name_in(run or ""), name_of(by), self._instant()))


COMES_BACK = {"rearm": "on re-arm", "dwell": "after a dwell", "never": "never"}
_OF_A_RUN = Option("--run", "The switch of this run, by id or key, not the unit's.", "RUN")


@subcommand_of(rearm)
def _subcommand(
    shell: Shell,
    name: Annotated[str, Argument("SWITCH", "As `switches` lists it.")],
    run: Annotated[str | None, _OF_A_RUN] = None,
) -> None:
    """Give control back to the advanced side of a Simplex.

    The request is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    store = shell.store
    run_id = None if run is None else store.run(run).id
    try:
        posted = rearm(shell.driver, name, by=shell.by, run=run_id)
    except StoreError:
        raise
    except Error as error:
        raise Error(f"{error}.{_hint(store, name, run_id)}") from None
    shell.tell({f"rearm '{name}' for {run_id or 'the unit'}": posted})


def _hint(store: Records, name: str, run: str | None) -> str:
    namesakes = {switch.run: switch for switch in store.switches() if switch.name == name}
    if run in namesakes:
        return f" Control returns {COMES_BACK[namesakes[run].back]}."
    if None in namesakes:
        return " The unit's is: leave out --run."
    if namesakes:
        other = next(iter(namesakes))
        return f" That of {other} is: give --run {other}."
    return " `bt-exec switches` lists those that are."


class Rearming(Body):
    """With the `since` that was read, a switch that has tripped again meanwhile is left alone."""

    switch: str
    run: str | None = None
    since: AwareDatetime | None = None


@route_of(rearm)
def _route(http: Http, body: Rearming) -> Reply:
    """Needs the role that the switch names or, if it names none, the right to operate."""
    engaged, run = http.store.switches(), body.run or ""
    # A standing run's switch stays when the run is pruned.
    if run and not any(switch.run == run for switch in engaged):
        run = http.run_id(run)
    if not http.rearming_roles(body.switch, run):
        http.require("operate")
    named = (each for each in engaged if (each.name, each.run or "") == (body.switch, run))
    if body.since and any(switch.since > body.since for switch in named):
        # The kernel refuses it, so that the ledger has the attempt.
        return http.driver._submit(RearmAsked(body.switch, run, http.by, to_instant(body.since)))
    return rearm(http.driver, body.switch, by=http.by, run=run)
