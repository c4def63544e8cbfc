"""What every page of the console shows: who is signed in, and what needs attention."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.query.rows import RunStatus
from bt_exec.query.safeguards import each_tripped, reflex_states
from bt_exec.query.stuck import backup_taken
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.console.waiting import grave_among, partial_looks, waiting_for
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served

router = data_router()


@dataclass(frozen=True, slots=True)
class Summary:
    """`inbox` counts what the caller can act on. `reflexes` hold, and `switches` are unit-wide."""

    unit: str
    trees: list[str]
    me: Caller
    operators: list[str]
    runs: dict[RunStatus, int]
    inbox: int
    is_counted: bool
    """If not, `inbox` is what has been found so far."""
    reflexes: list[str]
    switches: list[str]
    set_aside: list[str]
    runs_to_rearm: int
    grave_failures: int
    restored: datetime | None
    """When the backup was taken, while a restore holds the runs."""
    blocked_by: str | None


@router.get("/position")
def position(_: Reader, service: Served) -> str:
    """The pages ask for this each second, and for the rest only once it has changed."""
    executive = service.executive
    return f"{executive.position()} {executive.blocked_by()} {partial_looks(service)}"


@router.get("/summary")
def summary(caller: Reader, service: Served) -> Summary:
    program, executive = service.program, service.executive
    with waiting_for(service, caller) as groups:
        tripped = [*each_tripped(executive)]
        unit_wide = [(switch.name, kind) for kind, switch in tripped if switch.run is None]
        return Summary(
            program.unit.name,
            [*program.trees],
            caller,
            service.identities.operators,
            executive.run_counts(),
            sum(group.for_the_caller for group in groups),
            is_counted=not partial_looks(service),
            reflexes=[reflex.name for reflex in reflex_states(executive, program) if reflex.holds],
            switches=[name for name, kind in unit_wide if kind != "tool"],
            set_aside=[name for name, kind in unit_wide if kind == "tool"],
            runs_to_rearm=sum(switch.back == "rearm" for _, switch in tripped if switch.run),
            grave_failures=sum(group.count for group in grave_among(groups)),
            restored=backup_taken(executive),
            blocked_by=executive.blocked_by(),
        )
