"""One move: the kernel's steps from one input until the unit is at rest, as a simulator takes them.

Every attempt is manual, so it stays in flight until another move ends it. As on the simulator,
each step has a round to itself.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from msgspec import json

from bt_exec.analysis.scenario import callers, steps
from bt_exec.analysis.scenario.values import Ending
from bt_exec.analysis.verifier import askings, cells, laws, loop_laws, moves, numbering, times
from bt_exec.analysis.verifier import truth as rows
from bt_exec.analysis.verifier.claims import Claims
from bt_exec.analysis.verifier.confirmations import Confirmations
from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.normal_form import NormalForm
from bt_exec.analysis.verifier.ranges import RANGES, Home, range_of
from bt_exec.analysis.verifier.setting import Setting
from bt_exec.analysis.verifier.states import Look, OutOfRoom
from bt_exec.analysis.verifier.truth import Truth
from bt_exec.commands.answer import answer_given
from bt_exec.commands.cancel import CancelAsked
from bt_exec.commands.rearm import RearmAsked
from bt_exec.commands.sessions import CallAsked, CallLeft, CloseAsked, SessionAsked
from bt_exec.commands.settle import SettleAsked
from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.inputs import received
from bt_exec.drivers.simulator.receivers import Receivers
from bt_exec.kernel.build.trackers import Happening
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS, Slots, slots_by_lane
from bt_exec.kernel.round import Round
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.live import State, Writes, read
from bt_exec.kernel.state.records import CallRecord, Meta, RequestRecord, RunRecord, Waiter, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking import resting
from bt_exec.ledger import events
from bt_exec.ledger.events import AttemptEnded, Entry, Event, Reply, Send
from bt_exec.model.errors import DefinitionError, describe
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import as_json

MOST_STEPS_IN_A_MOVE = 20_000
SLOTS = slots_by_lane(DEFAULT_SLOTS)
_UNCOUNTED = 10**9
_WAKE_NOBODY = {"meta", "queue", "spent", "joins", "request", "artifact"}.union(
    name for name, each in RANGES.items() if each.home in (Home.INDEX, Home.NOWHERE)
)


@dataclass(slots=True)
class Report:
    broken: Broken | None = None
    news: set[tuple[str, str]] = field(default_factory=set)
    """Nodes that were reached, signals that came, calls that were done, and errors."""
    stirred: int = 0
    """A hash of the writes that may wake other runs, step by step."""
    signal: steps.Send | None = None
    """What a sensor sent."""


class NeedsThePlaces(Exception):
    """A node's later call queues behind the runs that there were, which most moves do not count."""


class _NeedsTheCount(Exception):
    """Few moves start a run, so a move is first tried without reading how many there are."""

    def __init__(self, is_a_response: bool) -> None:
        self.is_a_response = is_a_response


class Machine:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.claims = setting, Claims(setting)
        self.known: set[tuple[str, str]] = set()
        """The news of the moves that the search has taken."""
        self.moves_made = 0
        self.confirmations = Confirmations(setting)
        contracts = setting.program.contracts.values()
        # Only a request to a reasoner ever waits for a budget.
        self.wake_nobody = _WAKE_NOBODY | (
            set() if any(c.pays_from for c in contracts) else {"budget"}
        )
        reads_runs = any("" in contract.run_reads for contract in contracts)
        self.seen_before = (*_SEEN_BEFORE, keys.RUNS) if reads_runs else _SEEN_BEFORE
        self._started: dict[str | None, bool] = {}
        """By its id, whether a signal started a response or another run when it last came."""
        self._normal_form = NormalForm(setting.bookkeeping(), setting.examples.crashes)

    def make(self, move: moves.Input, look: Look) -> Report:
        self.moves_made += 1
        making = self._made(move, look)
        self._normal_form.store(look, making.view.writes)
        making.report.news -= self.known
        return making.report

    def _made(self, move: moves.Input, look: Look) -> "_Making":
        if self.setting.slots_run_out or self.setting.places_matter:
            # A call that stays queued keeps its place, which may be that of the next run.
            return _Making(self, move, look, starts_responses=False).make()
        signal = move.signal.id if isinstance(move, moves.Arrive) else None
        if signal in self._started:
            # It has started a run before, so a first try without the count would be wasted.
            with suppress(numbering.NeedsOneRange):
                making = _Making(self, move, look, self._started[signal]).make()
                if making.has_started_a_run:
                    return making
            del self._started[signal]
        try:
            return _Making(self, move, look, starts_responses=None).make()
        except _NeedsTheCount as needed:
            if signal is not None:
                self._started[signal] = needed.is_a_response
            return _Making(self, move, look, needed.is_a_response).make()


class _Making:
    def __init__(
        self, machine: Machine, move: moves.Input, look: Look, starts_responses: bool | None
    ) -> None:
        self._move, self._starts_responses = move, starts_responses
        self._setting, self._claims = machine.setting, machine.claims
        self._program, self._confirmations = machine.setting.program, machine.confirmations
        self._wake_nobody, self._seen_before = machine.wake_nobody, machine.seen_before
        clock_moved = isinstance(move, moves.Wake | moves.Restart)
        self.view = Overlay(cells.StateView(look, with_timers=clock_moved))
        self.report = Report()
        self.has_started_a_run = False
        self._truth = Truth(machine.setting, self.view)
        self._now = self._truth.now
        self._runs: set[str] = set()
        self._rivals: set[str | None] = set()
        self._has_an_old_place = False
        self._proposed: dict[str, str] = {}
        self._state = State(self.view)
        errors = self._errors = list[str]()
        # Not a method, which would tie each move into a cycle that only a collection frees.
        self._round = Round(
            self._program,
            self._state,
            self._slots(),
            observe=lambda _, effects: errors.extend(effects.errors),
        )

    def _slots(self) -> Slots:
        """Until a lane has been seen to fill, a move need not read what other runs have taken."""
        slots = Slots(SLOTS)
        for number in numbering.numbers(self._truth.counts) if self._setting.slots_run_out else ():
            for send in self._truth.flights(f"r{number}"):
                slots.take(send)
        return slots

    def make(self) -> Self:
        meta, responses = self._meta(), self._starts_responses
        if responses is None:
            meta.runs = _UNCOUNTED
        else:
            meta.runs = numbering.last_in(self._truth.counts, responses=responses)
        self._begin()
        self._come_to_rest()
        for run_id in sorted(self._runs):
            if run := self._state.load(RunRecord, keys.run(run_id)):
                if run.has_resting_nodes:
                    # Which of them rest depends on the order of ticks, and bears on nothing.
                    resting.gather(self._state, run)
                self._judge(laws.at_rest(self._truth, run))
                loop_laws.at_rest(self._truth, run)
                self.report.news.update(("reached", path) for path in run.nodes)
        if responses is not None and self.has_started_a_run:
            counts = numbering.with_last(self._truth.counts, self._meta().runs, responses=responses)
            self._truth.save(rows.RUNS, counts)
        self.view.apply(self._state.flush())
        return self

    def _come_to_rest(self) -> None:
        for _ in range(MOST_STEPS_IN_A_MOVE):
            if (advanced := self._round.next_step(self._now)) is None:
                return
            self._step(advanced)
        raise OutOfRoom("the unit keeps working with no input and no time passing")

    def _begin(self) -> None:
        truth, now = self._truth, self._now
        match self._move:
            case moves.Arrive(signal, row, rest):
                self.view.apply({row: rest})
                self._receive(signal)
            case moves.Sense(number):
                self._sense(number)
            case moves.End(send, ending):
                self.view.delete(rows.flight(send))
                self._round.hear(now, self._arrive(send, ending))
                self._end_the_round()
            case moves.Land(send, ending):
                self._arrive(send, ending)
            case moves.Reply(request, by, decision, value):
                reply = self._step(answer_given(request.id, by, decision, now, value))
                if decision == "approve" and reply.accepted:
                    self._judge(laws.on_approval(truth, request, by))
            case moves.Cancel(run):
                self._step(CancelAsked(run, moves.OPERATOR))
            case moves.Settle(run, key, _, result):
                happened = result is not None
                self._step(SettleAsked(run, key, moves.OPERATOR, happened, result or "null"))
            case moves.Rearm(switch, run, by):
                self._step(RearmAsked(switch, run, by, now))
            case moves.Ask(call, chain, place):
                truth.save(
                    askings.asked(chain), max(truth.load(askings.asked(chain), 0), place + 1)
                )
                truth.save(askings.awaited(chain, place), self._ask(call))
            case moves.Withdraw(call, row):
                self._step(CallLeft(truth.load(row, ""), call.by, withdraws=True))
                self.view.delete(row)
            case moves.Close(step):
                self.view.delete(askings.is_open(step))
                self._step(CloseAsked(self._run_of(step), step.by, step.failure))
            case moves.Wake():
                pass
            case moves.Restart():
                for _, text in list(self.view.scan(keys.FLYING)):
                    waiter = Waiter.of(text)
                    self.view.delete(rows.of_run(waiter.run, "flight", waiter.call))
                self._round.slots = Slots(SLOTS)
                is_first = not self._meta().unit
                self._step(events.Started("simulator", was_down=False))
                self._judge(self._claims.see_the_world(truth) if is_first else ())

    def _ask(self, call: callers.Call) -> str | None:
        """As a caller that connects anew would. Returns its ticket, if it gets one."""
        for _ in range(1 if call.run else 2):
            if call.gateway:
                opening = SessionAsked(call.gateway, call.session, call.by, call.state_text)
                if not self._step(opening).runs:
                    return None
                self._come_to_rest()
            reply = self._step(CallAsked(run := self._run_of(call), call.by, call.tool, call.text))
            self._come_to_rest()
            if reply.reason not in ("resolved", "unknown"):
                break
        if not reply.accepted:
            return None
        self._truth.save(askings.is_open(call), True)
        self.report.news.add(("asked", self._truth.run(run).tree))
        return reply.detail

    def _run_of(self, step: callers.InASession) -> str:
        if step.gateway:
            return callers.latest_session(self.view, step.gateway, step.by, step.session) or ""
        return askings.run_named(self._truth, step.run or "") or ""

    def _receive(self, signal: steps.Send) -> None:
        self._setting.admit(as_json(signal.data))
        self.report.news.add(("arrived", signal.type))
        event = signal.event(self._program)
        self._step(received(event, str, signal.id, None, signal.time), signal)

    def _sense(self, number: int) -> None:
        sensor, row = self._setting.examples._sensors[number], rows.next_reading(number)
        count = self._truth.load(row, 0)
        self._truth.save(row, count + 1)
        if (signal := self._truth.act(sensor.read)) is not None:
            self.report.signal = self._signal(signal, f"sensor-{number + 1}.{count + 1}")
            self._receive(self.report.signal)

    def _signal(self, signal: object, id: str) -> steps.Send:
        examples = self._setting.examples
        send = examples._step_for(signal)
        if send.type not in self._program.routes:
            raise DefinitionError(f"{examples._where}: the unit takes no signal '{send.type}'.")
        if send.time and not self._setting.clock_runs:
            raise times.NeedsTheCalendar
        return send.model_copy(update={"id": id})

    def _arrive(self, send: Send, ending: Ending) -> AttemptEnded:
        """The simulator's own receivers say what comes of it."""
        truth, attempt = self._truth, Attempt(self._program, send)
        receivers = Receivers(frozenset(), self._setting.examples._ignores_key)
        earlier = truth.landing(send.run, send.call)
        if earlier and earlier.key == send.key and earlier.result is not None:
            receivers.memory[send.key] = earlier.result
        _, report = receivers.take(attempt, ending.scripted(), self._setting.examples._start)
        self._setting.admit(report.result)
        if ending.ends == "done" and send.attempt_kind == "call":
            self._note_error(_fault_of_the_stand_in(attempt.tool, report))
        if receivers.attempts and receivers.attempts[0].landed:
            if attempt.tool.effect != "none":
                self._land(attempt, receivers.memory[send.key])
            self._confirmations.on_delivery(truth, send)
            self._hear(Happening("done", send.tool, attempt.arguments, send.run))
        return report

    def _land(self, attempt: Attempt, result: str) -> None:
        truth, send, claims = self._truth, attempt.send, self._claims
        self._setting.admit(result)
        meta = self._meta()
        meta.seq += 1
        self._judge(loop_laws.on_landing(truth, send))
        self._judge(laws.on_landing(truth, send, result, meta.seq))
        self._judge(askings.on_landing(truth, send))
        before = claims.of_the_unit(truth) if attempt.contract.changes else {}
        truth.remember(send)
        if attempt.contract.changes:
            # A signal may break an invariant of the unit. Only a call must not.
            after = claims.of_the_unit(truth).items()
            self._judge(Broken(name, why) for name, why in after if why and not before[name])
            self._judge(claims.see_the_world(truth))
        for number, effect in enumerate(self._setting.examples._effects.get(send.tool, ()), 1):
            if (signal := truth.act(effect, attempt.arguments)) is not None:
                caused = self._signal(signal, f"{send.tool}-{send.key}.{number}").model_dump_json()
                truth.save(rows.CAUSED, sorted([*truth.load(rows.CAUSED, []), caused]))

    def _step(self, event: Event, signal: steps.Send | None = None) -> Reply:
        reply = self._round.take(self._now, event)
        self._end_the_round(None if reply.reason in ("stale", "failed") else signal)
        return reply

    def _end_the_round(self, signal: steps.Send | None = None) -> None:
        (entries, commands), writes = self._round.close(), self._state.flush()
        kinds = [entry.kind for entry in entries]
        if "run.started" in kinds:
            self._check_the_range(entries)
            self.has_started_a_run = True
        before = Overlay(self.view)
        before.apply({k: self.view.get(k) for k in writes if k.startswith(self._seen_before)})
        self.view.apply(writes)
        self._note_writes(writes, kinds.count("world.changed"))
        if signal and "signal.accepted" in kinds:
            subject = signal_buffer.validated(self._program.routes[signal.type].signal, signal.data)
            self._confirmations.on_signal(self._truth, signal, subject)
            self._hear(Happening("signal", signal.type, subject))
        if "world.changed" in kinds:
            self._judge(self._claims.see_the_world(self._truth))
        while self._errors:
            self._note_error(self._errors.pop(0))
        for entry in entries:
            self._follow(entry, before)
        for command in commands:
            if isinstance(command, Send):
                self._judge(laws.on_sending(self._truth, command, before))
                self._judge(loop_laws.on_sending(self._truth, command))
                self.view.put(rows.flight(command), encode(command))

    def _check_the_range(self, entries: list[Entry]) -> None:
        for tree in (entry.data["tree"] for entry in entries if entry.kind == "run.started"):
            is_apart = self._setting.responses_stand_apart and self._program.trees[tree].is_response
            if self._starts_responses is None:
                raise _NeedsTheCount(is_apart)
            if self._starts_responses != is_apart:
                raise numbering.NeedsOneRange

    def _note_writes(self, writes: Writes, world_changes: int) -> None:
        stirring = []
        for key, text in writes.items():
            if (owner := cells.owner_of(key)) is None:
                if range_of(key) not in self._wake_nobody:
                    stirring.append((key, text))
            elif text:
                if key.startswith(keys.RUNS):
                    self._runs.add(f"r{owner}")
                if range_of(key) in _OF_NODES and not self._setting.clock_runs:
                    times.admit_row(key, text, self._setting.calendar_start)
        if stirring or world_changes:
            self.report.stirred = hash((self.report.stirred, world_changes, *stirring))

    def _follow(self, entry: Entry, before: Overlay) -> None:
        laws.on_entry(self._truth, entry)
        askings.on_entry(self._truth, entry)
        self._judge(loop_laws.on_entry(self._truth, entry, before))
        self._judge(self._confirmations.on_entry(self._truth, entry))
        kind, data = entry.kind, entry.data
        if kind in _AT_THE_GATE and data["tool"] in self._setting.rivals:
            self._mind_its_place(entry, before)
        if kind == "call.done":
            self.report.news.add(("done", data["tool"]))
        elif kind == "call.edited":
            self.report.news.add(("edited", data["tool"]))
        elif kind == "request.opened" and self._may_be_edited(data["request"]):
            self.report.news.add(("editable", data["tool"]))
        elif kind == "call.proposed":
            self._proposed[data["key"]] = json.encode(data["arguments"]).decode()
            # A grafted node may be gone again by the time the unit is at rest.
            self.report.news.add(("reached", data["node"]))
        elif kind == "call.refused" and data["code"] != "stopped":
            self._hear_of_a_call("refused", entry, before)
        elif kind == "call.sent" and data["attempt"] == 1:
            self._hear_of_a_call("called", entry, before)

    def _may_be_edited(self, id: str) -> bool:
        request = self._state.look(RequestRecord, keys.request(id))
        return bool(request and request.edits)

    def _mind_its_place(self, entry: Entry, before: Overlay) -> None:
        if self._setting.places_matter:
            return
        self._rivals.add(entry.run)
        if (key := entry.data["key"]) not in self._proposed:
            call = read(before, CallRecord, keys.call(entry.run or "", key.partition("-")[0]))
            self._has_an_old_place |= bool(call and call.queues_as)
        if self._has_an_old_place and len(self._rivals) > 1:
            raise NeedsThePlaces

    def _note_error(self, error: str | None) -> None:
        if error and self._setting.examples._may_raise:
            self.report.news.add(("error", error))
        elif error:
            self._judge([Broken(laws.NO_ERRORS, error)])

    def _hear_of_a_call(self, what: str, entry: Entry, before: Overlay) -> None:
        if not self._claims.listens:
            return
        run, key, tool = entry.run or "", entry.data["key"], entry.data["tool"]
        call = read(before, CallRecord, keys.call(run, key.partition("-")[0]))
        text = self._proposed.get(key) or (call.arguments if call else "null")
        try:
            arguments = self._program.contracts[tool].tool.arguments.load(text)
        except ValueError:
            arguments = None
        self._hear(Happening(what, tool, arguments, run))

    def _hear(self, happening: Happening) -> None:
        self._judge(self._claims.hear(self._truth, happening))

    def _judge(self, findings: Iterable[Broken]) -> None:
        for broken in findings:
            self.report.broken = self.report.broken or broken

    def _meta(self) -> Meta:
        meta = self._state.load(Meta, keys.META)
        assert meta is not None
        return meta


_SEEN_BEFORE = (keys.WORLD, keys.SWITCHES, "call/")
_AT_THE_GATE = ("call.sent", "call.held", "call.refused")
_OF_NODES = ("run", "stash")
"""The ranges in which nodes keep their deadlines."""


def _fault_of_the_stand_in(tool: Tool, report: AttemptEnded) -> str | None:
    """Of an attempt that was to end done. Left in doubt, it would hide all that comes after."""
    if report.ending == "unknown":
        return f"the stand-in of {tool.name}: {report.reason}"
    if report.ending == "done" and not tool.prompt:
        try:
            tool.result.load(report.result)
        except ValueError as error:
            return f"the result given for {tool.name}: {describe(error)}"
    return None
