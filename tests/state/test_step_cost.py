"""Law 20: a step costs what it touches. Cost is counted in rows and bytes, not time."""

from collections import Counter

import pytest

import bt_exec as bt
from bt_exec.kernel import round
from bt_exec.kernel.state.live import State
from tests.calls.rig import DAY, FINANCE, LOST, Rig, Sim, failure, steps


class Credit(bt.Signal, type="credit"):
    account: str


class CountingView:
    def __init__(self, view):
        self.view, self.cost = view, Counter()

    def get(self, key):
        text = self.view.get(key)
        self.cost.update(reads=1, bytes_read=len(text or ""))
        return text

    def scan(self, prefix, after=""):
        for key, text in self.view.scan(prefix, after):
            self.cost.update(scanned=1, bytes_read=len(text))
            yield key, text


@pytest.fixture
def dearest(monkeypatch):
    """Does an action, and gives the most that any one step cost by each measure."""
    step, agenda, most = round.step, round.agenda, Counter()

    def counted_step(program, state, now, event):
        nonlocal most
        view = CountingView(state)
        effects = step(program, cold := State(view), now, event)
        state.apply(writes := cold.flush())
        written = sum(len(key) + len(text or "") for key, text in writes.items())
        view.cost.update(writes=len(writes), bytes_written=written)
        most |= view.cost
        return effects

    def counted_agenda(view):
        nonlocal most
        view = CountingView(view)
        found = agenda(State(view))
        most |= view.cost
        return found

    def measure(action):
        most.clear()
        with monkeypatch.context() as patch:
            patch.setattr(round, "step", counted_step)
            patch.setattr(round, "agenda", counted_agenda)
            action()
        assert most["writes"]
        return most.copy()

    return measure


def assert_flat(cost_at, few=5, many=300, slack=1.0):
    """Bytes may grow by the digits of counters."""
    small, large = cost_at(few), cost_at(many)
    allowed = {name: small[name] * slack * (1.1 if "bytes" in name else 1) for name in large}
    assert {n: (small[n], large[n]) for n in large if large[n] > allowed[n]} == {}


def started(sim, runs):
    for _ in range(runs):
        sim.go()
    return sim


@pytest.mark.parametrize(
    "last",
    [
        lambda rig: bt.Act(rig.work),
        lambda rig: bt.Wait(DAY),
        lambda rig: bt.WaitUntil(lambda world: world.alarm),
        lambda rig: bt.Act(rig.work, approval=FINANCE),
        lambda rig: bt.Act(rig.notify),
    ],
    ids=["ended", "on a timer", "on the world", "on approval", "in doubt"],
)
def test_law_20_a_new_run_costs_the_same_however_many_runs_and_entries_there_are(dearest, last):
    def cost_at(runs):
        rig = Rig(cap=10**6)
        sim = rig.simulate(steps(rig.pay, last(rig)))
        sim.script(rig.notify, then=LOST)
        return dearest(started(sim, runs).go)

    assert_flat(cost_at)


def test_law_20_a_row_costs_the_same_however_many_rows_there_are(dearest):
    def credit(world, signal):
        world.accounts[signal.account] += 1

    def charge(world, arguments):
        world.accounts["0"] -= arguments.amount

    def cost_at(rows):
        rig = Rig(changes=charge)
        rig.unit.reducer(on=Credit)(credit)
        rig.unit.invariant(lambda world: world.accounts["0"] >= 0 and len(world.accounts) > 0)
        sim = rig.simulate(steps(bt.WaitUntil(lambda world: world.accounts["1"] > 99), rig.pay))
        sim.set(accounts={str(row): 99 for row in range(rows)})
        sim.go()
        cost = dearest(lambda: sim.send(Credit(account="1")))
        assert sim.status == "succeeded"
        return cost

    assert_flat(cost_at)


@pytest.mark.parametrize(
    "loop",
    [
        lambda child: bt.Repeat(None, child),
        lambda child: bt.ForEach(lambda: range(1000), child),
        lambda child: bt.Retry(None, bt.Saga(steps(child, failure()))),
    ],
    ids=["repeat", "for each", "retry"],
)
def test_law_20_a_turn_costs_the_same_however_many_came_before(dearest, loop):
    def cost_at(turns):
        rig = Rig()
        sim = rig.simulate(bt.Saga(loop(bt.Act(rig.reserve, {}))))
        sim.script(rig.reserve, then=bt.After(1))
        sim.go()
        sim.advance(turns)
        return dearest(lambda: sim.advance(4))

    assert_flat(cost_at)


def test_law_20_a_turn_that_is_taken_again_costs_the_same_however_many_there_are(dearest):
    def cost_at(turns):
        rig = Rig()
        loop = bt.Repeat(turns, steps(bt.Update(lambda state: None), rig.reserve))
        sim = rig.simulate(bt.Retry(2, bt.Saga(steps(loop, failure())), pause=1))
        sim.go()
        cost = dearest(lambda: sim.advance(1))
        assert sim.sent.count("reserve") == 2 * turns
        return cost

    assert_flat(cost_at)


def plan_of(rig, count, after):
    tasks = [bt.Task(id=f"{n:04}", tool="work", after=after(n)) for n in range(count)]
    terms = {"max_tasks": count, "allowance": bt.Allowance(turns=None, calls=None)}
    return bt.Plan(lambda: bt.TaskGraph(tasks=tasks), tools=[rig.work], permission="act", **terms)


@pytest.mark.parametrize(
    "work",
    [
        lambda rig, count: steps(*(bt.Act(rig.work, name=f"{n:04}") for n in range(count))),
        lambda rig, count: steps(*(steps(rig.work, name=f"{n:04}") for n in range(count))),
        lambda rig, count: plan_of(rig, count, lambda n: [f"{n - 1:04}"] if n else []),
        lambda rig, count: plan_of(rig, count, lambda n: []),
    ],
    ids=["steps", "steps of steps", "a chain of tasks", "tasks side by side"],
)
def test_law_20_a_step_costs_the_same_however_many_nodes_are_behind_it(dearest, work):
    def cost_at(count):
        rig = Rig()
        sim = rig.simulate(work(rig, count), slots=1)
        sim.script(rig.work, then=bt.After(1))
        sim.go()
        sim.advance(count - 150)
        return dearest(lambda: sim.advance(40))

    assert_flat(cost_at, few=200, many=500, slack=1.1)


def test_law_20_undoing_a_long_loop_takes_steps_of_one_size(dearest):
    def cost_at(turns):
        rig = Rig()
        sim = rig.simulate(bt.Saga(steps(bt.Repeat(turns, bt.Act(rig.reserve)), bt.Wait(DAY))))
        sim.go()
        cost = dearest(lambda: sim.cancel("r1", by="olga"))
        assert sim.sent.count("release") == turns
        return cost

    assert_flat(cost_at)


@pytest.mark.parametrize("event", ["world", "timer", "scope", "upgrade"])
def test_law_20_an_event_that_concerns_every_run_is_worked_off_in_bounded_steps(dearest, event):
    def define(**terms):
        rig = Rig(**terms)
        wait = bt.Parallel(bt.Wait(60), bt.WaitUntil(lambda world: world.alarm), until="any")
        return rig.define(bt.Act(rig.pay) if event == "scope" else wait)

    def cost_at(runs):
        sim = Sim(define(), slots=8)
        sim.set(leaked=True)
        actions = {
            "world": lambda: sim.set(alarm=True),
            "timer": lambda: sim.advance(60),
            "scope": lambda: sim.set(leaked=False),
            "upgrade": lambda: sim.restart(define(version=1)),
        }
        started(sim, runs)
        return dearest(actions[event])

    assert_flat(cost_at, few=100, many=400, slack=1.1)


def test_law_20_a_payment_costs_the_same_however_many_have_left_the_budgets_window(dearest):
    def cost_at(payments):
        rig = Rig(cap=10 * payments)
        sim = started(rig.simulate(bt.Act(rig.pay)), payments)
        sim.advance(DAY)
        return dearest(sim.go)

    assert_flat(cost_at)


def count_it(world):
    world.used += 1


@pytest.mark.parametrize("proposer", ["pay", "mail"])
def test_law_20_a_rule_costs_the_same_however_many_calls_that_it_does_not_read_are_in_doubt(
    dearest, proposer
):
    def cost_at(doubts):
        rig = Rig()
        mail = rig.tool("mail", resend="never", changes=count_it)
        rig.unit.rule(rig.pay, mail, name="allowed")(lambda world: world.allowed)
        rig.unit.tree(on=Credit, name="letter")(lambda: bt.Act(mail, {}))
        sim = rig.simulate(bt.Act(rig.unit.tools[proposer]))
        sim.script(mail, *[LOST] * doubts)
        for _ in range(doubts):
            sim.send(Credit(account=""))
        return dearest(sim.go)

    assert_flat(cost_at)
