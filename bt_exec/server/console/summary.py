"""What every page of the console shows: who is signed in, and what needs attention."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunStatus
from bt_exec.kernel.state.view import first
from bt_exec.server import restores, stuck_routes
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.console.safeguards import kind_of
from bt_exec.server.identity import Caller
from bt_exec.server.service import Served

MOST_COUNTED = 100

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
    reflexes: list[str]
    switches: list[str]
    set_aside: list[str]
    runs_to_rearm: int
    restored: datetime | None
    """When the backup was taken, while a restore holds the runs."""
    blocked_by: str | None


@router.get("/position")
def position(_: Reader, service: Served) -> str:
    """The pages ask for this each second, and for the rest only once it has changed."""
    return f"{service.executive.position()} {service.executive.blocked_by()}"


@router.get("/summary")
def summary(caller: Reader, service: Served) -> Summary:
    program, executive = service.program, service.executive
    with executive._snapshot() as view:
        runs = executive.run_counts()
        mine = executive.requests_page(lambda r: r.role in caller.roles, None, MOST_COUNTED)
        inbox = len(mine.items)
        if "operate" in caller.rights:
            inbox += runs.get("in_doubt", 0) + runs.get("parked", 0)
            inbox += len(first(view, keys.FAILED_SIGNALS, MOST_COUNTED))
            inbox += len(first(view, keys.watchers(keys.RESTORE_TOPIC), MOST_COUNTED))
        switches = executive.switches()
        unit_wide = [(s.name, kind_of(service, s)) for s in switches if s.run is None]
        return Summary(
            program.unit.name,
            [*program.trees],
            caller,
            service.identities.operators,
            runs,
            inbox,
            reflexes=[
                reflex.name for reflex in stuck_routes.reflexes(caller, service) if reflex.holds
            ],
            switches=[name for name, kind in unit_wide if kind != "tool"],
            set_aside=[name for name, kind in unit_wide if kind == "tool"],
            runs_to_rearm=sum(switch.back == "rearm" for switch in switches if switch.run),
            restored=restores.backup_taken(view),
            blocked_by=executive.blocked_by(),
        )
