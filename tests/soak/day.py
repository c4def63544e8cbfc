"""One seed's day: a random unit meets random signals, faults and operators, and is then judged."""

import traceback
from itertools import count, islice
from random import Random
from types import SimpleNamespace

import bt_exec as bt
from tests.soak.builder import build
from tests.soak.checker import Violation, check
from tests.soak.deploys import Developer
from tests.soak.generator import Generator, one_of, some_of
from tests.soak.in_memory import InMemory
from tests.soak.on_a_store import OnAStore
from tests.soak.senders import Senders
from tests.soak.spec import HIGHEST_PRICE, ROLES, first_name
from tests.soak.themes import TALKS, THEMES

MOVES = {
    "wait": 24, "go": 6, "flag": 12, "sample": 6, "price": 3, "answer": 10, "settle": 4, "crash": 3,
    "stall": 2, "cancel": 2, "suspend": 2, "resume": 3, "retry": 4, "rearm": 4, "role": 2,
    "rush": 1, "epoch": 1,
}  # fmt: skip
UPHEAVALS = {
    "report": 4, "resend": 1, "backlog": 1, "prune": 0.5, "poison": 1, "restart": 1, "back_up": 1,
    "restore": 1, "release": 5, "jump": 1, "deploy": 1, "migrate": 2, "outage": 0.5, "damage": 1,
}  # fmt: skip
"""A day about calls alone has none of these."""
FLAGS = {
    "alarm": 3, "closed": 1, "leaked": 2, "paused": 1, "halted": 1, "frozen": 1, "audited": 1,
    "hot": 2,
}  # fmt: skip
LENGTHS = [30, 100, 300]
"""How many moves a day has. Short days try the most trees for their cost."""
PEOPLE = ["fiona", "frank", "sam", "olga"]
ENDED = ("succeeded", "failed", "cancelled")
NO_RUN = SimpleNamespace(id="r0", status=None, in_doubt=())


def theme_of(seed):
    if seed % 5 == 4:
        return TALKS[seed // 5 // len(LENGTHS) % len(TALKS)]
    return [*THEMES][seed // len(LENGTHS) % len(THEMES)]


def is_on_a_store(seed):
    return seed % 23 == 22


def retention_of(seed):
    return bt.Retention([5, 30][seed // 7 % 2], around=2, incidents=3) if seed % 7 == 6 else None


def short_days(how_many, theme=None, *, on_a_store=False):
    seeds = (seed for seed in count(0, len(LENGTHS)) if theme in (None, theme_of(seed)))
    return [*islice((seed for seed in seeds if is_on_a_store(seed) == on_a_store), how_many)]


class Day:
    check = staticmethod(check)

    def __init__(self, seed):
        random = self.random = Random(seed)
        self.seed, self.pick = seed, random.choice
        self.spec = Generator(random, THEMES[theme_of(seed)].parts).spec()
        driver = OnAStore if is_on_a_store(seed) else InMemory
        self.driver = driver(build(self.spec), self.spec, random, retention_of(seed))
        self._senders, self._developer = Senders(random), Developer(self.spec, self.driver, random)
        self._orders, self._samples, self._backup = 0, count(1), None
        self._flags = some_of(random, FLAGS, ["alarm"], THEMES[theme_of(seed)].parts)
        self._raised = set()

    def violations(self, *, replay=True):
        """Live the day. Returns the first violation that each check finds."""
        try:
            with self.driver:
                self._daytime()
                self._evening()
                difference = replay and self.driver.replay()
        except Exception:
            crash = Violation(6, "the_kernel_does_not_raise", traceback.format_exc(), None)
            return [*self.check(self.spec, self.driver.history), crash]
        found = self.check(self.spec, self.driver.history)
        if difference:
            found.append(Violation(19, "replay_gives_the_same", difference, None))
        return found

    def _daytime(self):
        always = ["wait", "go", "answer", "sample", "release", "migrate"]
        favoured = THEMES[theme_of(self.seed)].moves
        moves = some_of(self.random, MOVES | UPHEAVALS if favoured else MOVES, always, favoured)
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
        driver.poison(None, 0)
        driver.await_the_mail()
        self._set(**dict.fromkeys(FLAGS, False))
        for turn in range(200):
            self._release(all_at_once=True)
            for switch in self._switches():
                if switch.name in self.spec.tools:
                    driver.rearm(switch.name, by="olga")
            if driver.world.breached:
                self._send("clear", site=1)
            runs = [run for run in self._runs() if run.status not in ENDED]
            roots = [self.spec.nodes[first_name(run.tree)] for run in runs]
            if not runs or (turn > 5 and all(root.outlasts_a_cancel() for root in roots)):
                break
            for run, root in zip(runs, roots, strict=True):
                if turn == 0:
                    driver.resume(run.id, by="olga")
                is_endless = any(node.may_go_on_for_ever for node in root.walk())
                if (turn == 1 and is_endless) or run.status == "parked":
                    driver.cancel(run.id, by="olga")
                for key in run.in_doubt:
                    self._tell_the_truth(run, key)
            if self._backup:
                driver.receivers.jobs.tell_again()
            self._sample()
            driver.live(10)
        driver.live(30)
        self._runs()
        driver.note("day.ended", used=driver.world.used)

    def _send(self, type, **data):
        self.driver.hand(self._senders.letter(type, data, self.driver.now))

    def _set(self, **values):
        self._send("set", values=values)

    def _runs(self):
        runs = self.driver.runs(responses=True)
        self.driver.note("runs.listed", ids={run.id for run in runs})
        return runs

    def _switches(self):
        switches = self.driver.switches()
        listed = {(switch.run, first_name(switch.name)) for switch in switches}
        self.driver.note("switches.listed", switches=listed, is_at_rest=self.driver.is_at_rest)
        return switches

    def _some_run(self, *statuses):
        """Mostly one that the command is meant for, but now and then any."""
        runs = self._runs() or [NO_RUN]
        fitting = [run for run in runs if run.status in statuses]
        return self.pick(fitting if fitting and self.random.random() < 0.9 else runs)

    def _tell_the_truth(self, run, key):
        receivers = self.driver.receivers
        happened, result = receivers.has_happened(key), receivers.result_of(key)
        self.driver.settle(run.id, key, happened=happened, result=result, by="olga")

    def _wait(self):
        self.driver.live(self.pick([0.5, 1, 1, 2, 5]))

    def _go(self):
        """Some orders have been placed before."""
        self._orders += 1
        number = (
            self._orders if self.random.random() < 0.85 else self.random.randint(1, self._orders)
        )
        self.driver.hand(self._senders.order(number, self.driver.now))

    def _report(self):
        for _ in range(self.pick([1, 2, 3])):
            kind = self.pick(["breach", "clear", "clear"])
            self.driver.mail(*self._senders.report(kind, self.driver.now))
            self.driver.live(self.pick([0, 0.5, 3]))

    def _outage(self):
        """Reports pile up in the inbox."""
        self.driver.stop(0, on_purpose=True)
        for _ in range(3):
            self.driver.mail(*self._senders.report(self.pick(["breach", "clear"]), self.driver.now))
            self.driver.pass_time(self.pick([1, 15]))
        self.driver.start()

    def _damage(self):
        self.driver.stop(0, on_purpose=False)
        self.driver.try_a_damaged_copy(self.pick(["emptied", "without its log", "rewound"]))
        self.driver.start()

    def _resend(self):
        self.driver.post(self.pick(self.driver.letters))

    def _backlog(self):
        """A breach behind more signals than the executive reads in a round."""
        letter, now = self._senders.letter, self.driver.now
        samples = [letter("sample", self._reading(20), now) for _ in range(self.driver.BACKLOG)]
        self.driver.post(*samples, letter("breach", {"site": 1}, now))
        self._go()
        self.driver.mail(letter("clear", {"site": 1}, now), 2)

    def _rush(self):
        for _ in range(self.pick([3, 12])):
            self._go()

    def _flag(self):
        # Trouble is lifted more readily than it comes, or little would get done.
        lifts = self._raised and self.random.random() < 0.5
        self._toggle(self.pick(sorted(self._raised)) if lifts else one_of(self.random, self._flags))

    def _toggle(self, flag):
        self._raised ^= {flag}
        self._set(**{flag: flag in self._raised})

    def _price(self):
        self._set(price=self.random.randint(1, HIGHEST_PRICE + 2))

    def _epoch(self):
        self._set(epoch=self.random.randint(1, 3))

    def _sample(self):
        self._send("sample", **self._reading(self.pick([0, 20, 35, 50])))

    def _reading(self, level):
        return {"level": level, "number": next(self._samples)}

    def _answer(self):
        driver = self.driver
        for request in driver.approvals() + driver.questions():
            for _ in range(self.pick([1, request.people, request.people + 1])):
                self._decide(request, self.pick([*ROLES[self.pick(request.roles)] * 3, *PEOPLE]))

    def _decide(self, request, by):
        driver, reason = self.driver, self.pick(["", "", "as agreed"])
        self._while_they_think(request, by)
        match self.pick(["yes"] * 7 + ["edit"] * 4 + ["twice", "no", "mumble", "silence"]):
            case "yes" | "twice" as how if request.tool:
                for _ in range(1 + (how == "twice")):
                    driver.approve(request.id, by=by, reason=reason)
            case "edit":
                amount = self.random.randint(0, HIGHEST_PRICE)
                driver.approve(request.id, by=by, reason=reason, arguments={"amount": amount})
            case "yes" | "twice" | "mumble":
                driver.answer(request.id, 7, by=by)
            case "no":
                driver.reject(request.id, by=by, reason=reason)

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
        self.driver.stop(self.pick([0, 3, 20]), on_purpose=False)
        self.driver.start()

    def _restart(self):
        for _ in range(self.pick([1, 1, 6])):
            self.driver.stop(self.pick([0, 3]), on_purpose=True)
            self.driver.start()
            self.driver.work(1)

    def _deploy(self, release=None):
        self.driver.stop(self.pick([0, 0, 3]), on_purpose=self.random.random() < 0.7)
        self._developer.start(release or self._developer.next_release())

    def _migrate(self):
        """A parked run may say which line would let it go on. Otherwise it is often given up."""
        driver, developer = self.driver, self._developer
        for run in (run for run in self._runs() if run.status == "parked"):
            if (reply := driver.migrate(run.id, by="olga")).reason != "invalid":
                continue
            is_first = "no migration of" in reply.detail
            advice = driver.run(run.id).reason if is_first else reply.detail
            if (
                mended := developer.with_lines_from(advice, developer.release)
            ) != developer.release:
                self._deploy(mended)
                driver.migrate(run.id, by="olga")
            elif self.random.random() < 0.5:
                driver.cancel(run.id, by="olga")

    def _jump(self):
        """If the machine's clock stays ahead for long, the unit will follow it."""
        self.driver.set_the_clock(self.pick([0, 50, 2000, 2000, 86_400, -20, -3600]))
        if self.random.random() < 0.3:
            self.driver.stall(620)

    def _poison(self):
        called = [node["tool"] for node in self.spec.nodes.values() if node.kind == "act"]
        self.driver.poison(self.pick([*called, "think"]), self.pick([4, 5, 8]))

    def _prune(self):
        self.driver.prune(keep=self.pick([0, 5, 30]), by="olga")

    def _back_up(self):
        self.driver.back_up()
        self.driver.note("store.backed_up")
        self._backup = len(self.driver.letters), self._developer.release

    def _restore(self):
        """The senders send again all that they have sent since a little before the backup."""
        driver = self.driver
        if self._backup is None:
            self._back_up()
            return
        (letters, then), now = self._backup, self._developer.release
        driver.stop(self.pick([8, 30]), on_purpose=False)
        driver.restore()
        driver.note("store.put_back")
        driver.post(*dict.fromkeys(driver.letters[max(letters - 3, 0) :]))
        self._developer.start(now if now.number <= then.number + 1 else then)

    def _release(self, all_at_once=False):
        """The operator looks up each held call at its receiver, and releases what is caught up."""
        driver = self.driver
        while driver.restored() and driver.work() and (restored := driver.restored()):
            made = [call for call in restored.held if driver.receivers.has_happened(call.key)]
            for call in made:
                result = driver.receivers.result_of(call.key)
                driver.settle(call.run, call.key, happened=True, result=result, by="olga")
            if made:
                continue
            if all_at_once or self.random.random() < 0.3:
                driver.release_runs(by="olga")
            for call in restored.held if driver.restored() else ():
                match self.pick(["resume", "resume", "cancel", "check", "leave"]):
                    case "resume" | "cancel" as command:
                        getattr(driver, command)(call.run, by="olga")
                    case "check":
                        driver.settle(call.run, call.key, happened=False, by="olga")
            return

    def _stall(self):
        self.driver.stall(self.pick([1, 1, 6, 6, 25]))

    def _cancel(self):
        self.driver.cancel(self._some_run("running", "waiting", "suspended").id, by="olga")

    def _suspend(self):
        self.driver.suspend(self._some_run("running", "waiting").id, by="olga")

    def _resume(self):
        self.driver.resume(self._some_run("suspended").id, by="olga")

    def _retry(self):
        by, not_acted = self.pick(["sam", "olga"]), self.pick([False, True])
        self.driver.retry(self._some_run("failed").id, by=by, not_acted=not_acted)

    def _rearm(self):
        for switch in self._switches():
            by = self.pick(["sam", "sam", "olga"])
            self.driver.rearm(switch.name, run=switch.run or "", by=by)

    def _role(self):
        change = self.pick([self.driver.assign, self.driver.unassign])
        change(self.pick([*ROLES]), self.pick(PEOPLE), by="olga")
