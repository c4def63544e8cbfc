"""A day of callers or users: they ask, repeat, cancel and write at any moment, amid the faults."""

import json
from dataclasses import dataclass
from itertools import count
from random import Random

import bt_exec as bt
from bt_exec.drivers.sessions import Line
from tests.soak.checker import talks
from tests.soak.day import ENDED, LENGTHS, Day, is_on_a_store, retention_of, theme_of
from tests.soak.generator import one_of, some_of
from tests.soak.in_memory import InMemory
from tests.soak.on_a_store import OnAStore
from tests.soak.senders import Letter
from tests.soak.spec import ROLES, SECOND
from tests.soak.talks.builder import build
from tests.soak.talks.terms import CUSTOMERS, FILTH, OFFERED, YES, Terms
from tests.soak.talks.wire import Wire, some_arguments

FLAGS = ("leaked", "paused", "hot", "busy")
TROUBLES = {
    "flag": 6, "crash": 3, "restart": 1, "stall": 1, "cancel": 1, "suspend": 1, "resume": 3,
    "retry": 2, "prune": 2, "deploy": 1.5, "migrate": 2,
}  # fmt: skip
USUAL = {"wait": 24, "answer": 6, "settle": 6, "go": 3}
MOVES = {
    "gateways": {
        "ask": 14, "ask_again": 16, "withdraw": 6, "leave": 3, "close": 3, "die": 2, "come_back": 6,
        "dawdle": 3,
    },
    "chats": {"write": 10, "reply": 14, "agree_blindly": 3, "resend": 1, "outage": 1},
    "letters": {"write": 24, "resend": 1},
}  # fmt: skip


@dataclass
class Asking:
    number: int
    session: dict
    tool: str
    arguments: dict
    line: Line
    ticket: object


class TalkingDay(Day):
    check = staticmethod(talks.check)

    def __init__(self, seed):
        random = self.random = Random(seed)
        self.seed, self.pick = seed, random.choice
        self.spec = Terms.drawn(random, theme_of(seed))
        self.driver = (OnAStore if is_on_a_store(seed) else InMemory)(
            build(self.spec), self.spec, random, retention_of(seed)
        )
        self.driver.receivers = Wire(self.spec, random, self.driver.note)
        self._numbers, self._version, self._raised = count(1), 0, set()
        self._askings, self._awaited = [], []

    def _daytime(self):
        moves = USUAL | MOVES[self.spec.theme] | some_of(self.random, TROUBLES, ["resume"])
        haste = self.pick([0, 0.3, 0.7])
        self.driver.start()
        self._go()
        for _ in range(2 * LENGTHS[self.seed % len(LENGTHS)]):
            is_hasty = self.random.random() < haste
            self.driver.work(*[self.pick([0, 0, 1])] * is_hasty)
            getattr(self, f"_{one_of(self.random, moves)}")()
            self._look()

    def _evening(self):
        driver = self.driver
        driver.receivers.trouble = driver.receivers.is_out_until = 0
        driver.await_the_mail()
        self._set(**dict.fromkeys(FLAGS, False))
        for _ in range(600):
            if not (runs := [run for run in self._runs() if run.status not in ENDED]):
                break
            for run in runs:
                if run.status in ("parked", "suspended"):
                    (driver.cancel if run.status == "parked" else driver.resume)(run.id, by="olga")
                for key in run.in_doubt:
                    self._tell_the_truth(run, key)
            driver.live(10)
        driver.live(30)
        self._look()
        driver.note("day.ended")

    def _letter(self, type, data, states_its_time=False):
        id, error = f"s{next(self._numbers)}", 0 if states_its_time else None
        return Letter(id, "desk", type, data, self.driver.now, error)

    def _send(self, type, **data):
        self.driver.hand(self._letter(type, data))

    def _go(self):
        if self.spec.is_in_a_job:
            self._send("go", customer=self.pick(CUSTOMERS))

    def _flag(self):
        lifts = self._raised and self.random.random() < 0.7
        self._toggle(self.pick(sorted(self._raised) if lifts else FLAGS))

    def _answer(self):
        """Staff also try to answer for the user."""
        for request in self.driver.approvals():
            answer = self.pick([self.driver.approve] * 4 + [self.driver.reject])
            answer(request.id, by=self.pick([*ROLES["finance"], request.role]))

    def _deploy(self):
        self.driver.stop(self.pick([0, 3]), on_purpose=self.random.random() < 0.7)
        self._version = self.pick([self._version, self._version, 0, 1])
        dropped = [name for name in OFFERED if name != "pay" and self.random.random() < 0.2]
        self.driver.unit = build(self.spec, self._version, dropped)
        self.driver.start()

    def _migrate(self):
        for run in (run for run in self._runs() if run.status == "parked"):
            self.driver.cancel(run.id, by="olga")

    # Users

    def _write(self, customer=None, text=None):
        words = f"message {next(self._numbers)}." + self.pick(
            ["", "", " And so on." * 25] * 4 + [FILTH]
        )
        text = text or self.pick([words] * 5 + [*YES[:1]])
        data = {"customer": customer or self.pick(CUSTOMERS), "text": text}
        letter = self._letter("wrote", data, states_its_time=self.random.random() < 0.5)
        if self.random.random() < 0.6:
            self.driver.hand(letter)
        else:
            self.driver.mail(letter, self.pick([0, 0.5, 2, 6]))

    def _reply(self):
        """To a question that may not have reached them yet."""
        self.driver.live(self.pick([0, 2, 4]))
        for request in self.driver.approvals():
            if request.role not in ROLES:
                self._write(request.arguments["customer"], self.pick([*YES, *YES, None]))

    def _agree_blindly(self):
        """The yes is slow, so a question may overtake it."""
        self._write(
            customer := self.pick(CUSTOMERS), "what can be done? " + str(next(self._numbers))
        )
        letter = self._letter("wrote", {"customer": customer, "text": YES[0]}, states_its_time=True)
        self.driver.mail(letter, self.pick([4, 8]))

    def _resend(self):
        if self.driver.letters:
            super()._resend()

    def _outage(self):
        """The user waits for the answer, perhaps past the last time that it is sent again."""
        lasts = self.pick([10, 10, 40, 100, 10 if self.spec.is_polled else 6000])
        self.driver.receivers.is_out_until = self.driver.now + lasts * SECOND
        self._write()
        self.driver.live(self.pick([lasts // 2, lasts, 2 * lasts]))
        self.driver.receivers.is_out_until = min(
            self.driver.receivers.is_out_until, self.driver.now + 20 * SECOND
        )

    # Callers

    def _ask(self):
        tool = self.pick([*OFFERED, "pay", "pay"] if self.random.random() < 0.97 else ["free"])
        self._ask_for(self._some_session(), tool, some_arguments(self.random))

    def _ask_again(self):
        """Mostly in the same session."""
        if self._askings:
            earlier = self.pick(self._askings[-4:])
            session = earlier.session if self.random.random() < 0.7 else self._some_session()
            self._ask_for(session, earlier.tool, earlier.arguments)

    def _come_back(self):
        """For an outcome that it has missed, perhaps much later, and after a write."""
        session, arguments = self._some_session(), some_arguments(self.random)
        tool = self.pick([name for name in self.spec.offered if not self.spec.is_final(name)])
        write = self.pick(["", "", "pay", "wire", "free"])
        if write == "pay":
            self._ask_for(session, "pay", {"amount": 8})
        if asking := self._ask_for(session, tool, arguments):
            self._die(asking, says_so=self.random.random() < 0.6)
        may_be_late = min(self.spec.idle, self.spec.joins_for) > 310
        self.driver.live(self.pick([4, 310 if may_be_late else 4]))
        if write == "pay":
            self._answer()
        elif write:
            self._ask_for(session, write, self.pick([arguments, some_arguments(self.random)]))
        self.driver.live(self.pick([0, 4, 4]))
        self._ask_for(session, tool, arguments)

    def _dawdle(self):
        """Its work may be undone meanwhile. It then goes on, in one session after another."""
        session = self._some_session()
        for tool in ("hold", self.pick(["read", "wire"]), "wire"):
            self._ask_for(session, tool, some_arguments(self.random))
            self.driver.live(4 + (40 if "deadline" in self.spec.around else self.spec.idle))
            self._look()

    def _some_session(self):
        by, customer = self.pick(["ann", "ann", "ann", "bob"]), self.pick(CUSTOMERS)
        if self.spec.is_in_a_job:
            return {"by": by, "run": customer}
        name = self.pick(["", "", "", "again", "moody"])
        state = {"customer": customer, "mood": "cross" if name == "moody" else ""}
        return {"by": by, "name": f"{customer}{name}", "state": state}

    def _ask_for(self, session, tool, arguments):
        driver, number = self.driver, next(self._numbers)
        customer = session.get("run") or session["state"]["customer"]
        try:
            line = Line(driver, driver._submit, **session)
        except bt.Error:
            assert "run" in session, "only a job's run may be missing"
            return None
        about = {"by": session["by"], "customer": customer, "tool": tool, "arguments": arguments}
        driver.note("caller.asked", number=number, **about)
        ticket = line.ask(tool, json.dumps(arguments))
        asking = Asking(number, session, tool, arguments, line, ticket)
        self._askings.append(asking)
        if not isinstance(ticket, str) and ticket.status == "pending":
            driver.note("caller.put_off", number=number)
            return None
        self._awaited.append(asking)
        return asking

    def _die(self, asking=None, says_so=False):
        """It never looks for the outcome."""
        if asking := asking or (self._awaited and self.pick(self._awaited)):
            if says_so:
                self._stop_waiting(asking, withdraw=False)
            self._awaited.remove(asking)
            self.driver.note("caller.gone", number=asking.number)

    def _withdraw(self):
        self._leave(withdraw=True)

    def _leave(self, withdraw=False):
        """It may cross the outcome on its way."""
        if self._askings:
            self._stop_waiting(self.pick(self._awaited or self._askings[-2:]), withdraw)

    def _stop_waiting(self, asking, withdraw):
        self.driver.note("caller.leaves", number=asking.number)
        asking.line.leave(asking.ticket, withdraw=withdraw)
        self.driver.note("caller.left", number=asking.number, withdraws=withdraw)

    def _close(self):
        if self._askings:
            self.pick(self._askings[-4:]).line.close(self.pick(["", "", "it has given up"]))

    def _look(self):
        for asking in [*self._awaited]:
            try:
                progress = asking.line.look(asking.ticket)
                outcome = {name: getattr(progress, name) for name in ("status", "reason", "result")}
            except bt.Error as error:
                outcome = {"status": "forgotten", "reason": str(error), "result": None}
            if outcome["status"] != "pending":
                self._awaited.remove(asking)
                self.driver.note("caller.told", number=asking.number, **outcome)
