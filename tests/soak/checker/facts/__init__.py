"""What a history has shown so far. A method named after a kind of event learns from it."""

from tests.soak.checker.facts.calls import OfCalls
from tests.soak.checker.facts.code import OfTheCode
from tests.soak.checker.facts.loops import OfLoops
from tests.soak.checker.facts.machine import OfTheMachine
from tests.soak.checker.facts.runs import OfRuns
from tests.soak.checker.facts.world import OfTheWorld


class Facts(OfTheWorld, OfRuns, OfCalls, OfLoops, OfTheCode, OfTheMachine):
    """`call`, `run` and `node` are those of the event in hand, and `input` is its step's."""

    def __init__(self, spec):
        super().__init__()
        self.spec, self.input, self.step = spec, None, []
        self.place = 0
        """How many events have passed."""

    def turn_to(self, event):
        self.now, self.run = event.time, self.runs.get(event.run)
        self.call = self.calls.get(event.data.get("key"))
        self.node = self.spec.node_at(event.data.get("node"))
        self.place += 1
        if event.seq and not self.step:
            self.input = event
            if self.keep:
                self.pruned_before = max(self.pruned_before, event.time - self.keep)
            if self.was_blind or event.kind == "driver.started":
                self.was_blind = False
                self.calm_since = None if self.world["hot"] or self.world["alarm"] else event.time

    def learn(self, event):
        if event.seq:
            self.step.append(event)
        if learn := getattr(self, f"_{event.kind.replace('.', '_')}", None):
            learn(event)

    def _step_ended(self, event):
        self.step = []
