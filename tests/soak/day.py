"""One seed's day: a random unit meets random signals, faults and operators, and is then judged."""

import traceback
from random import Random

import bt_exec as bt
from tests.soak.builder import Go, Sample, Set, build
from tests.soak.checker import Violation, check
from tests.soak.driver import Driver
from tests.soak.generator import Generator, one_of, some_of
from tests.soak.spec import ROLES

MOVES = {
    "wait": 24, "go": 6, "flag": 12, "sample": 6, "price": 3, "answer": 10, "settle": 4, "crash": 3,
    "stall": 2, "cancel": 2, "suspend": 2, "resume": 3, "retry": 4, "rearm": 4, "role": 2,
    "rush": 1, "epoch": 1,
}  # fmt: skip
FLAGS = {
    "alarm": 3, "closed": 1, "leaked": 2, "paused": 1, "halted": 1, "frozen": 1, "audited": 1,
    "hot": 2,
}  # fmt: skip
LENGTHS = [30, 100, 300]
"""How many moves a day has. Short days try the most trees for their cost."""
PEOPLE = ["fiona", "frank", "sam", "olga"]
ENDED = ("succeeded", "failed", "cancelled")


def short_days(how_many):
    return range(0, how_many * len(LENGTHS), len(LENGTHS))


class Day:
    def __init__(self, seed):
        random = self.random = Random(seed)
        self.seed, self.pick = seed, random.choice
        self.spec = Generator(random).spec()
        self.unit = build(self.spec)
        self.driver = Driver(self.unit, self.spec, random)
        self._flags = some_of(random, FLAGS, ["alarm"])
        self._raised = set()

    def violations(self, *, replay=True):
        """Live the day. Returns the first violation that each check finds."""
        try:
            self._daytime()
            self._evening()
        except Exception:
            crash = Violation(6, "the_kernel_does_not_raise", traceback.format_exc(), None)
            return [*check(self.spec, self.driver.history), crash]
        found = check(self.spec, self.driver.history)
        if difference := replay and bt.check_replay(self.unit, self.driver).difference:
            found.append(Violation(19, "replay_gives_the_same", difference, None))
        return found

    def _daytime(self):
        moves = some_of(self.random, MOVES, ["wait", "go", "answer", "sample"])
        haste = self.pick([0, 0.3, 0.7])
        self.driver.start()
        self._sample()
        self._go()
        for _ in range(LENGTHS[self.seed % len(LENGTHS)]):
            if self.random.random() < haste:
                self.driver.work(self.pick([0, 0, 1]))
            else:
                self.driver.work()
            getattr(self, f"_{one_of(self.random, moves)}")()

    def _evening(self):
        """The trouble ends and people do their part, so every run must come to an end."""
        driver = self.driver
        driver.receivers.trouble = 0
        driver.send(Set(values=dict.fromkeys(FLAGS, False)))
        for turn in range(200):
            runs = [run for run in driver.runs(responses=True) if run.status not in ENDED]
            roots = [self.spec.nodes[run.tree] for run in runs]
            if not runs or (turn > 5 and all(root.outlasts_a_cancel() for root in roots)):
                break
            for run, root in zip(runs, roots, strict=True):
                if turn == 0:
                    driver.resume(run.id, by="olga")
                if turn == 1 and any(node.may_go_on_for_ever for node in root.walk()):
                    driver.cancel(run.id, by="olga")
                for key in run.in_doubt:
                    self._tell_the_truth(run, key)
            self._sample()
            driver.live(10)
        driver.live(30)
        driver.note("day.ended", used=driver.world.used)

    def _some_run(self, *statuses):
        """Mostly one that the command is meant for, but now and then any."""
        runs = self.driver.runs(responses=True)
        fitting = [run for run in runs if run.status in statuses]
        return self.pick(fitting if fitting and self.random.random() < 0.9 else runs)

    def _tell_the_truth(self, run, key):
        happened = self.driver.receivers.has_happened(key)
        self.driver.settle(run.id, key, happened=happened, result="ok", by="olga")

    def _wait(self):
        self.driver.live(self.pick([0.5, 1, 1, 2, 5]))

    def _go(self):
        self.driver.send(Go(amount=self.random.randint(1, 10)))

    def _rush(self):
        for _ in range(self.pick([3, 12])):
            self._go()

    def _flag(self):
        # Trouble is lifted more readily than it comes, or little would get done.
        lifts = self._raised and self.random.random() < 0.5
        self._toggle(self.pick(sorted(self._raised)) if lifts else one_of(self.random, self._flags))

    def _toggle(self, flag):
        self._raised ^= {flag}
        self.driver.send(Set(values={flag: flag in self._raised}))

    def _price(self):
        self.driver.send(Set(values={"price": self.random.randint(1, 10)}))

    def _epoch(self):
        self.driver.send(Set(values={"epoch": self.random.randint(1, 3)}))

    def _sample(self):
        self.driver.send(Sample(level=self.pick([0, 20, 35, 50])))

    def _answer(self):
        driver = self.driver
        for request in driver.approvals() + driver.questions():
            by = self.pick([*ROLES[request.role] * 3, *PEOPLE])
            self._while_they_think(request, by)
            match self.pick(["yes"] * 5 + ["twice", "no", "mumble", "silence"]):
                case "yes" | "twice" as how if request.tool:
                    for _ in range(1 + (how == "twice")):
                        driver.approve(request.id, by=by)
                case "yes" | "twice" | "mumble":
                    driver.answer(request.id, 7, by=by)
                case "no":
                    driver.reject(request.id, by=by)

    def _while_they_think(self, request, person):
        match self.pick(["nothing"] * 16 + ["frozen", "leaked", "stall", "leaves"]):
            case "frozen" | "leaked" as flag:
                self._toggle(flag)
            case "stall":
                self._stall()
            case "leaves":
                self.driver.unassign(request.role, person, by="olga")

    def _settle(self):
        run = self._some_run("in_doubt")
        for key in run.in_doubt:
            self._tell_the_truth(run, key)

    def _crash(self):
        self.driver.crash(self.pick([0, 3, 20]))

    def _stall(self):
        self.driver.stall(self.pick([1, 6]))

    def _cancel(self):
        self.driver.cancel(self._some_run("running", "waiting", "suspended").id, by="olga")

    def _suspend(self):
        self.driver.suspend(self._some_run("running", "waiting").id, by="olga")

    def _resume(self):
        self.driver.resume(self._some_run("suspended").id, by="olga")

    def _retry(self):
        self.driver.retry(self._some_run("failed").id, by=self.pick(["sam", "olga"]))

    def _rearm(self):
        for switch in self.driver.switches():
            by = self.pick(["sam", "sam", "olga"])
            self.driver.rearm(switch.name, run=switch.run or "", by=by)

    def _role(self):
        change = self.pick([self.driver.assign, self.driver.unassign])
        change(self.pick([*ROLES]), self.pick(PEOPLE), by="olga")
