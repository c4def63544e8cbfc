"""Plays a path of the search on a real simulator, which must agree with it after every step."""

from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from bt_exec.analysis.scenario import Scenario, callers, steps
from bt_exec.analysis.scenario.values import MICROSECOND
from bt_exec.analysis.scenario.which import name_of
from bt_exec.analysis.verifier import moves
from bt_exec.analysis.verifier.search import Path
from bt_exec.analysis.verifier.space import Space
from bt_exec.drivers.simulator.flights import Flight
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord, RunRecord, ScopeRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.kernel.ticking import resting
from bt_exec.ledger.events import Send
from bt_exec.model.errors import Error
from bt_exec.query.rows import Entry

Told = list[tuple[str, list[Entry]]]
"""Each step in words, with the ledger entries that came of it."""


class Disagreement(Exception):
    """The simulator did something else than the search, so the search proves nothing."""


def replay(space: Space, path: Path) -> tuple[Scenario, Told, Simulator]:
    scenario, simulator = _prepared(space)
    told: Told = []
    before, _ = space.first()
    for move, after in path:
        length = len(simulator._ledger)
        if step := _play(space, before, move, after, simulator, scenario.steps):
            scenario.steps.append(step)
            told.append((str(step), [*map(Entry._of, simulator._ledger[length:])]))
        before = after
    return scenario, told, simulator


def compare(space: Space, paths: list[Path]) -> None:
    """Replay them all. A beginning that several share is played once."""
    branches = [(_prepared(space)[1], space.first()[0], list[Any](), paths)]
    while branches:
        simulator, before, played, passing = branches.pop()
        onward: dict[tuple[str, int], list[Path]] = {}
        for path in (path for path in passing if len(path) > len(played)):
            move, after = path[len(played)]
            onward.setdefault((repr(move), after), []).append(path)
        for alike in onward.values():
            move, after = alike[0][len(played)]
            own = simulator.fork() if len(onward) > 1 else simulator
            step = _play(space, before, move, after, own, played)
            branches.append((own, after, [*played, step], alike))


def _prepared(space: Space) -> tuple[Scenario, Simulator]:
    examples = space.setting.examples
    scenario = Scenario(
        start=examples._start, manual=True, ignores_key=tuple(sorted(examples._ignores_key))
    )
    simulator = scenario.prepare(examples.unit)
    simulator.advance(0)
    return scenario, simulator


def _play(
    space: Space, before: int, move: moves.Move, after: int, simulator: Simulator, played: list[Any]
) -> Any:
    """Returns the step that it has taken, if the move is one. A sensor may have sent nothing."""
    try:
        if step := step_for(space, before, move, simulator):
            step.apply(simulator)
    except Error as error:
        number = len([*filter(None, played)]) + 1
        raise Disagreement(f"step {number} cannot be played: {error}") from error
    if outline(simulator._state) != outline(space.truth(after).view):
        words = map(str, filter(None, [*played, step]))
        raise Disagreement(f"they differ after {'; '.join(words)}")
    return step


def outline(view: View) -> list[Any]:
    """What the normal form must not change, and can be compared without it."""
    runs: list[list[Any]] = []
    for run in _runs(view):
        runs.append([run.origin, run.tree, run.key, run.status, run.mode])
        if not run.ended:
            statuses = {path: saved[0] for path, saved in resting.reached(view, run).items()}
            runs[-1] += [run.state, run.why, run.calls, len(run.questions), statuses]
            runs[-1] += [run.dropped, run.reactivated, run.alternatives, own_states(view, run)]
    return [runs, [*view.scan(keys.WORLD)]]


def own_states(view: View, run: RunRecord) -> list[str]:
    """Those of its subtrees."""
    stashes = view.scan(keys.stashes_of(run.id))
    return [decode(ScopeRecord, text).state for key, text in stashes if key.endswith("%values")]


def step_for(space: Space, state: int, move: moves.Move, simulator: Simulator) -> Any:
    ids = ids_in(simulator, space, state)
    match move:
        case moves.Arrive(signal):
            return signal
        case moves.Sense():
            return space.reading(state, move).signal
        case moves.End(send, ending):
            return steps.End.of(simulator, _flight(simulator, ids, send), outcome=ending)
        case moves.Pass(length):
            return steps.Advance(by=length * MICROSECOND)
        case moves.Crash(landed, down):
            each = (
                steps.Landed.of(
                    simulator, _flight(simulator, ids, it.send), result=it.ending.result
                )
                for it in landed
            )
            return steps.Crash(landed=tuple(each), downtime=down * MICROSECOND)
        case moves.Reply(request):
            return _reply(simulator, ids[request.run], move)
        case moves.Cancel(run):
            return steps.Cancel(run=name_of(simulator, ids[run]), by=moves.OPERATOR)
        case moves.Settle(run):
            return _settle(simulator, replace(move, run=ids[run]))
        case moves.Rearm(switch, run, by):
            return steps.Rearm(switch=switch, run=ids.get(run), by=by)
        case moves.Ask(_, chain, place):
            return space.setting.examples._calls[chain][place]
        case moves.Withdraw(call, row):
            tickets = callers.tickets_of(simulator._state, call.by, call.tool)
            nth = tickets.index(space.truth(state).load(row, "")) + 1
            return callers.Withdraw(by=call.by, tool=call.tool, nth=nth if tickets[nth:] else None)
        case moves.Close(step):
            return step
    raise AssertionError(move)


def ids_in(simulator: Simulator, space: Space, state: int) -> dict[str, str]:
    """The simulator's id of each run of the search."""
    pairs = zip(_runs(space.truth(state).view), _runs(simulator._state), strict=True)
    return {searched.id: simulated.id for searched, simulated in pairs}


def _runs(view: View) -> list[RunRecord]:
    """The responses last, as the search may number them."""
    runs = (decode(RunRecord, text) for _, text in view.scan(keys.RUNS))
    return sorted(runs, key=lambda run: run.is_response)


def _flight(simulator: Simulator, ids: dict[str, str], send: Send) -> Flight:
    for flight in simulator.in_flight():
        if (flight.run, flight.key) == (ids[send.run], send.key):
            return flight
    raise Error(f"{send.tool} is not in flight")


def _reply(simulator: Simulator, run: str, move: moves.Reply) -> steps.Step:
    wanted = move.request
    for request in simulator._requests():
        record = read(simulator._state, RequestRecord, keys.request(request.id))
        if record and (record.run, record.path, record.call) == (run, wanted.path, wanted.call):
            if move.decision == "answer":
                return steps.Answer.of(simulator, request, by=move.by, value=move.value)
            if move.decision == "approve":
                return steps.Approve.of(simulator, request, by=move.by, arguments=move.value)
            return steps.Reject.of(simulator, request, by=move.by)
    raise Error(f"{wanted.path} has no open request")


def _settle(simulator: Simulator, move: moves.Settle) -> steps.Settle:
    sent = simulator.ledger(run=move.run, kind="call.sent")
    alike = {entry.data["key"] for entry in sent if entry.data["tool"] == move.tool}
    doubts = [key for key in simulator.run(move.run).in_doubt if key in alike]
    return steps.Settle(
        run=name_of(simulator, move.run),
        tool=move.tool,
        nth=doubts.index(move.key) + 1,
        happened=move.result is not None,
        result=from_json(move.result or "null"),
        by=moves.OPERATOR,
    )
