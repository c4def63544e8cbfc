"""What the callers of gateways can do next, and the law that their repeats land once (law 18)."""

from collections.abc import Iterator

from bt_exec.analysis.scenario import callers
from bt_exec.analysis.verifier import laws, moves
from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.moves import Cost
from bt_exec.analysis.verifier.truth import Truth
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, TicketRecord
from bt_exec.ledger.events import Entry, Send

GIVING_UP = "its caller has given up"


def asked(chain: int) -> str:
    """How many of its calls have been asked for."""
    return f"real/asked/{chain}"


def awaited(chain: int, place: int) -> str:
    """The ticket of the call's last asking, until that is cancelled."""
    return f"outside/awaited/{chain}/{place}"


def is_open(step: callers.InASession) -> str:
    """Its caller has asked for something in the session, and has not closed it since."""
    return f"outside/open/{(step.by, step.gateway, step.session, step.run)}"


def choices(truth: Truth) -> Iterator[tuple[moves.Input, Cost]]:
    """A caller need not cancel or close, so neither can save a run from being stuck."""
    sessions: dict[str, callers.Call] = {}
    for chain, calls in enumerate(truth.setting.calls):
        count = truth.load(asked(chain), 0)
        for place, call in enumerate(calls[:count]):
            yield moves.Ask(call, chain, place), Cost.REPEAT
            if truth.view.get(awaited(chain, place)):
                yield moves.Withdraw(call, awaited(chain, place)), Cost.OPTIONAL
            sessions.setdefault(is_open(call), call)
        for call in calls[count : count + 1]:
            if call.run is None or run_named(truth, call.run):
                yield moves.Ask(call, chain, count), Cost.FREE
    for row, call in sessions.items():
        names = call.model_dump(include={"by", "gateway", "session", "run"})
        for failure in ("", GIVING_UP) if truth.view.get(row) else ():
            yield moves.Close(callers.Close(**names, failure=failure)), Cost.OPTIONAL


def run_named(truth: Truth, key: str) -> str | None:
    """The latest with this key."""
    ids = [run_id for _, run_id in truth.view.scan(keys.runs_with_key(key))]
    return max(ids, key=keys.run_number, default=None)


def on_entry(truth: Truth, entry: Entry) -> None:
    """A call that is made once the time for joining is over is meant as another."""
    if entry.kind != "call.proposed" or not truth.setting.calls:
        return
    key = keys.call(entry.run or "", entry.data["key"].partition("-")[0])
    call = read(truth.view, CallRecord, key)
    if call and (row := _landings_row(truth, call)) and (landings := truth.load(row, [])):
        lasting = [it for it in landings if truth.now < it[1] or not _are_equal(truth, call, it[0])]
        truth.save(row, lasting)


def on_landing(truth: Truth, send: Send) -> Iterator[Broken]:
    run, call = laws.records_of(truth.view, send)
    if not (row := _landings_row(truth, call)):
        return
    gateway, landings = truth.program.trees[run.tree].gateway, truth.load(row, [])
    assert gateway and gateway.service
    if any(_are_equal(truth, call, text) for text, _ in landings):
        yield Broken(laws.JOINED, f"{laws.named(send)} took effect a second time")
    truth.save(row, sorted([*landings, [call.arguments, truth.now + gateway.service.joins_for]]))


def _landings_row(truth: Truth, call: CallRecord) -> str | None:
    """None if a caller's repeat of it is a new call, or if a monitor has chosen its arguments."""
    tool = truth.program.contracts[call.tool].tool
    if not call.ticket or call.offered_by or tool.effect != "irreversible" or tool.repeats:
        return None
    ticket = read(truth.view, TicketRecord, keys.ticket(call.run, call.ticket))
    assert ticket is not None
    is_a_session = truth.program.trees[truth.run(call.run).tree].is_of_sessions
    return f"real/asked for/{call.tool}/{'' if is_a_session else call.run}/{ticket.by}"


def _are_equal(truth: Truth, call: CallRecord, text: str) -> bool:
    tool = truth.program.contracts[call.tool].tool
    load = tool.arguments.load
    return call.arguments != "null" and tool.takes_alike(load(call.arguments), load(text))
