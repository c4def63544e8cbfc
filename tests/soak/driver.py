"""What a day asks of a driver: a virtual clock, a wire to the receivers, and a history to judge.

`bt.Simulator` finishes all its work after each input. The executive does not: under load it takes
many inputs before the gate's step, and it may stall or die with wake-ups pending. So do these.
"""

import heapq
from abc import abstractmethod
from itertools import count, groupby

from bt_exec.drivers.controls import Controls
from bt_exec.drivers.restepping import as_text, retold
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.flow.slots import slots_by_lane
from bt_exec.kernel.state.view import Overlay
from bt_exec.ledger.events import Send, SignalReceived
from bt_exec.model.retention import terms_of
from tests.soak.checker import Event
from tests.soak.jobs import Jobs
from tests.soak.receivers import Receivers
from tests.soak.spec import SECOND, TIMEOUT, first_name

START = 1_800_000_000 * SECOND
MOST_ROUNDS_AT_ONE_INSTANT = 5_000


class Driver(Controls):
    """`now` is the true time. `unit` is the code that the next start runs."""

    def __init__(self, unit, spec, random, retention):
        self.unit, self.history, self.steps, self.now = unit, [], 0, START
        self._terms = terms_of(retention)
        self.receivers = Receivers(spec, random, self.note, Jobs(random, self))
        self.is_at_rest = False
        self.letters = []
        """Every signal that has become durable, in that order."""
        self._lanes, self._random, self._order = slots_by_lane(spec.slots), random, count()
        self._programs = {}
        self._on_the_way, self._reports, self._flying, self._by_text = [], [], {}, {}
        self._lethal, self._deaths_left, self._is_dying = None, 0, False

    @abstractmethod
    def _start(self): ...

    @abstractmethod
    def back_up(self): ...

    @abstractmethod
    def restore(self):
        """Put the last backup in the store's place, while no executive is up."""

    @abstractmethod
    def _halt(self, on_purpose): ...

    @abstractmethod
    def _post(self, texts): ...

    @abstractmethod
    def _round(self):
        """Returns whether there was anything to do."""

    @abstractmethod
    def _due(self):
        """The true time of the next timer, or None."""

    @abstractmethod
    def _hear(self, report): ...

    def set_the_clock(self, error):
        """From now on the machine's clock, if it has one, is this many seconds ahead."""

    def try_a_damaged_copy(self, how):
        """Of its files, if it has any, while no executive is up."""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        """The day is over."""

    def start(self):
        """Raises `bt.StoreError` if the code is refused."""
        self._program = program_of(self.unit)
        self._programs[self._program.version] = self._program
        self._start()

    def replay(self):
        """The first difference, with each stretch of the ledger under the code that wrote it."""
        if self._terms or any(self._entries(kind="prune.asked")):
            return None
        state, ledger = Overlay(), [*self._entries()]
        with self._snapshot() as stored:
            for version, entries in groupby(ledger, lambda entry: entry.version):
                for was, now in retold(self._programs[version], entries, stored, state):
                    if as_text(was) != as_text(now):
                        return f"{was} is now {now}"
            differences = {*stored.scan("")} ^ {*state.scan("")}
        return f"the states differ in {min(differences)}" if differences else None

    def note(self, kind, **data):
        self.history.append(Event(None, self.now, kind, None, data))

    def hand(self, letter):
        """Straight to the executive, ahead of its inbox."""
        self._submit(SignalReceived(self._file(letter)))

    def post(self, *letters):
        self._post([*map(self._file, letters)])

    def mail(self, letter, seconds):
        """It reaches the inbox then, whether or not an executive is up."""
        self.send_off(self.now + int(seconds * SECOND), self.post, letter)

    def poison(self, tool, deaths):
        """The next so many calls of the tool kill the process."""
        self._lethal, self._deaths_left = tool, deaths

    def stop(self, downtime, *, on_purpose):
        """Every answer is lost. An attempt on its way may still arrive."""
        self._halt(on_purpose)
        self.note("process.ended", on_purpose=on_purpose)
        for attempt in self._flying:
            attempt.is_cut_off = self._random.random() < 0.4
        self._reports, self._flying, self._is_dying = [], {}, False
        self.pass_time(downtime)

    def pass_time(self, seconds):
        """For everyone but the unit."""
        self._deliver(self.now + int(seconds * SECOND))

    def stall(self, seconds):
        """The process is up, and takes no step."""
        due = self._due()
        self.pass_time(seconds)
        overdue = min(seconds, (self.now - due) / SECOND) if due else 0
        self.note("process.stalled", seconds=seconds, overdue=overdue)

    def work(self, rounds=MOST_ROUNDS_AT_ONE_INSTANT):
        """Take up to this many rounds. Returns whether nothing is left to do now."""
        for _ in range(rounds):
            if self._is_dying:
                self.stop(0, on_purpose=False)
                self.start()
            self._deliver(now := self.now)
            while self._reports and self._reports[0][0] <= now:
                self._report(*heapq.heappop(self._reports)[2:])
            if not self._round():
                self.is_at_rest = True
                return True
        assert rounds < MOST_ROUNDS_AT_ONE_INSTANT, "the unit works for ever at one instant"
        return False

    def live(self, seconds):
        end = self.now + int(seconds * SECOND)
        while self.work() and self.now < end:
            times = [queue[0][0] for queue in (self._on_the_way, self._reports) if queue]
            self.now = max(self.now, min(end, self._due() or end, *times))

    def await_the_mail(self):
        while any(receive == self.post for _, _, receive, _ in self._on_the_way):
            self.live(2)
        self.work()

    def _file(self, letter):
        self._by_text[text := letter.text] = letter
        self.letters.append(letter)
        self.note("signal.durable", letter=letter)
        return text

    def send_off(self, arrives, receive, what):
        heapq.heappush(self._on_the_way, (arrives, next(self._order), receive, what))

    def _deliver(self, until):
        while self._on_the_way and self._on_the_way[0][0] <= until:
            time, _, receive, what = heapq.heappop(self._on_the_way)
            self.now = max(self.now, time)
            receive(what)
        self.now = max(self.now, until)

    def _report(self, send, attempt, is_timeout):
        is_first = self._flying.pop(attempt, None) is not None
        ending, details = ("unknown", {"reason": "timed out"}) if is_timeout else attempt.answer
        if is_first or ending == "done":
            self._hear(send.ended(ending, **details))

    def _record(self, event, effects):
        """An input's entry gains the true time, its sender's reply and a signal's letter."""
        self.steps, self.is_at_rest = self.steps + 1, False
        first, *rest = map(_by_first_names, effects.entries)
        known = {"reply": effects.reply.reason, "true_time": self.now}
        if isinstance(event, SignalReceived):
            known["letter"] = self._by_text[event.text]
        self.history += [first._replace(data=first.data | known), *rest]
        self.note("step.ended")

    def _carry_out(self, commands):
        for command in commands:
            if isinstance(command, Send):
                self._send(command)
            else:
                for attempt in self._flying:
                    attempt.stop_asked |= attempt.key == command.key

    def _send(self, send):
        is_reconcile, deadline = send.attempt_kind == "reconcile", self.now + TIMEOUT * SECOND
        attempt = self.receivers.accept(
            send.tool, send.key, send.arguments, is_reconcile, send.reasoner_request, self.now
        )
        attempt.stop_asked, self._flying[attempt] = send.stop, send
        self.send_off(attempt.arrives, self.receivers.arrive, attempt)
        heapq.heappush(self._reports, (attempt.answers, next(self._order), send, attempt, False))
        if attempt.answers >= deadline:
            heapq.heappush(self._reports, (deadline, next(self._order), send, attempt, True))
        if send.tool == self._lethal and self._deaths_left and not is_reconcile:
            self._deaths_left -= not self._is_dying
            self._is_dying = True

    def _new_id(self):
        raise AssertionError("senders give their signals ids")


def _by_first_names(entry):
    data = {**entry.data}
    for name in data.keys() & {"tree", "node", "reflex", "switch", "by"}:
        data[name] = first_name(data[name]) if isinstance(data[name], str) else data[name]
    if entry.kind == "run.ticked":
        data["statuses"] = {first_name(path): status for path, status in data["statuses"].items()}
    return Event(entry.seq, entry.instant, entry.kind, entry.run, data, entry.cause)
