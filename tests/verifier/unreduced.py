"""The same search with no reduction at all: forks of the simulator, through its public API."""

import json
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import product

import bt_exec as bt
from bt_exec.analysis.scenario.callers import Close, tickets_of
from bt_exec.analysis.verifier.askings import GIVING_UP
from bt_exec.analysis.verifier.replaying import own_states
from bt_exec.analysis.verifier.search import Search
from bt_exec.analysis.verifier.setting import Setting
from bt_exec.analysis.verifier.space import Space
from bt_exec.commands.sessions import CallLeft
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.records import RunRecord, decode
from bt_exec.kernel.step import agenda


@dataclass(frozen=True)
class Fork:
    examples: bt.Examples
    simulator: bt.Simulator
    sent: tuple
    faults: int = 0
    crashes: int = 0
    repeats: int = 0
    asked: frozenset = frozenset()
    """The calls that have been asked for, each as its chain and place."""
    tickets: dict = field(default_factory=dict)
    sessions: frozenset = frozenset()

    @classmethod
    def first(cls, examples):
        simulator = bt.Simulator(examples.unit, manual=True)
        simulator.advance(0)
        return cls(examples, simulator, (0,) * len(examples._chains))

    def then(self, do, **changes):
        twin = self.simulator.fork()
        do(twin)
        return replace(self, simulator=twin, **changes)

    def successors(self):
        examples, simulator = self.examples, self.simulator
        for n, (chain, count) in enumerate(zip(examples._chains, self.sent, strict=True)):
            for signal in chain[count : count + 1]:
                named = signal.model_copy(update={"id": f"example-{n + 1}.{count + 1}"})
                yield self.then(named.apply, sent=(*self.sent[:n], count + 1, *self.sent[n + 1 :]))
        yield from self.by_callers()
        flights = simulator.in_flight()
        for flight in flights:
            for result in self.results(flight):
                yield self.then(lambda s, f=flight, r=result: s.end(f, r))
            for fault in self.faults_of(flight) if self.faults < examples.faults else ():
                yield self.then(lambda s, f=flight, o=fault: s.end(f, o), faults=self.faults + 1)
        for request in simulator.approvals() + simulator.questions():
            if request.role == "the user":
                continue
            by = examples.unit.roles[request.role][0]
            yield self.then(lambda s, r=request, by=by: s.reject(r.id, by=by))
            if request.tool:
                yield self.then(lambda s, r=request, by=by: s.approve(r.id, by=by))
            for value in () if request.tool else examples._answers[request.role]:
                yield self.then(lambda s, r=request, by=by, v=value: s.answer(r.id, v, by=by))
        if (due := simulator.due) and all(
            due - simulator.now < timedelta(microseconds=self.tool_of(f).timeout_span)
            for f in flights
        ):
            yield self.then(lambda s: s.advance(due))
        if self.crashes < examples.crashes:
            ways = [[None, *((f, r) for r in self.results(f))] for f in flights if self.acts(f)]
            for chosen in product(*ways):
                landed = dict(filter(None, chosen))
                yield self.then(lambda s, it=landed: s.restart(landed=it), crashes=self.crashes + 1)

    def by_callers(self):
        keys_now = {run.key for run in self.simulator.runs()} if self.examples._calls else ()
        for n, chain in enumerate(self.examples._calls):
            for place, call in enumerate(chain):
                is_next = not place or (n, place - 1) in self.asked
                if (n, place) in self.asked:
                    if self.repeats < self.examples.repeats:
                        yield replace(self.ask(call, (n, place)), repeats=self.repeats + 1)
                elif is_next and call.run in (None, *keys_now):
                    yield self.ask(call, (n, place))
        for name, (by, ticket) in self.tickets.items():
            rest = {other: it for other, it in self.tickets.items() if other != name}
            left = CallLeft(ticket, by, withdraws=True)
            yield self.then(lambda s, left=left: s._submit(left), tickets=rest)
        for session, failure in product(self.sessions, ["", GIVING_UP]):
            step = Close(**dict(session), failure=failure)
            yield self.then(step.apply, sessions=self.sessions - {session})

    def ask(self, call, name):
        fork = self.then(call.apply, asked=self.asked | {name})
        before, after = ({*tickets_of(f.simulator._state, call.by, None)} for f in (self, fork))
        tickets = {other: it for other, it in self.tickets.items() if other != name}
        if not (new := after - before):
            return replace(fork, tickets=tickets)
        session = tuple(call.model_dump(include={"by", "gateway", "session", "run"}).items())
        tickets[name] = call.by, new.pop()
        return replace(fork, tickets=tickets, sessions=self.sessions | {session})

    def tool_of(self, flight):
        return self.simulator._program.contracts[flight.tool].tool

    def acts(self, flight):
        return self.tool_of(flight).effect != "none" and not flight.is_reconcile

    def results(self, flight):
        return [...] if flight.is_reconcile else self.examples._results.get(flight.tool, [...])

    def faults_of(self, flight):
        yield from (bt.Unknown(), bt.Busy("busy"))
        if not flight.is_reconcile:
            yield bt.Refused("the receiver said no")
            yield from [bt.Stopped()] if flight.stop_asked else []
        if self.acts(flight):
            yield from (bt.Unknown(landed=True, result=result) for result in self.results(flight))

    def seen(self):
        simulator = self.simulator
        landed = {
            name: sorted(tool.arguments.dump(it) for it in simulator.landed(name))
            for name, tool in self.examples.unit.tools.items()
            if tool.effect != "none"
        }
        return observed(simulator._state, simulator._now, landed)


def observed(view, now, landed):
    """The world, each run with its open calls, the time to the next timer, and what has landed."""
    runs = []
    for _, text in view.scan(keys.RUNS):
        run = decode(RunRecord, text)
        inside = [] if run.ended else [run.state, run.why, repr(run.calls), len(run.questions)]
        inside += [] if run.ended else own_states(view, run)
        runs.append([run.is_response, run.origin, run.status, run.mode, *inside])
    runs.sort(key=lambda run: run[0])
    due = agenda(State(view)).due
    return json.dumps([[*view.scan(keys.WORLD)], runs, due and due - now, landed])


def seen_in(space, state):
    truth = space.truth(state)
    landed = {
        name: truth.load(f"real/landed/{name}", [])
        for name, tool in space.setting.examples.unit.tools.items()
        if tool.effect != "none"
    }
    return observed(truth.view, truth.now, landed)


def space_of(examples, slots_run_out=False, places_matter=False, **options):
    setting = replace(Setting.of(examples), remembered=frozenset(examples.unit.tools))
    if slots_run_out:
        setting = replace(setting, slots_run_out=True, responses_stand_apart=False)
    if places_matter:
        setting = replace(setting, places_matter=True, responses_stand_apart=False)
    return Space(setting, **options)


def searched(space):
    search = Search(space)
    assert search.run(lambda: True) is None
    return search


def everything_seen(examples):
    """What can be observed along every path, and how many forks that took."""
    seen, forks, waiting = set(), 0, [Fork.first(examples)]
    while waiting:
        fork, forks = waiting.pop(), forks + 1
        seen.add(fork.seen())
        waiting += fork.successors()
    return seen, forks


def _difference(fork, wanted, offer):
    offered = {seen for _, seen in offer}
    lines = [f"{entry.run} {entry.kind} {entry.data}" for entry in fork.simulator.ledger()]
    lines += [f"missing: {seen}" for seen in {*wanted} - offered]
    return "\n".join([*lines, *(f"extra: {seen}" for seen in offered - {*wanted})])


def walk_in_step(space, random):
    """A random path of the simulator. At each step the search must offer just the same."""
    examples = space.setting.examples
    fork, states, length = Fork.first(examples), {space.first()[0]}, 0
    while True:
        allowed = (True, fork.faults < examples.faults, fork.crashes < examples.crashes, False)
        allowed += (fork.repeats < examples.repeats, True)
        forks = [(each, each.seen()) for each in fork.successors()]
        wanted = sorted({seen for _, seen in forks})
        offers = [
            [(after, seen_in(space, after)) for after, *_ in space.successors(state, allowed)[0]]
            for state in states
        ]
        # States may look alike and differ, so all that fit the path so far are followed.
        fitting = [offer for offer in offers if sorted({seen for _, seen in offer}) == wanted]
        assert fitting, _difference(fork, wanted, offers[0])
        if not forks or length == 40:
            return length
        fork, chosen = random.choice(forks)
        states = {after for offer in fitting for after, seen in offer if seen == chosen}
        length += 1
