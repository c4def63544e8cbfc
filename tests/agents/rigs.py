"""Three ways to drive the shop. A story must end the same on each, and replay exactly."""

from contextlib import ExitStack

import bt_exec as bt
from bt_exec.views.explanation import explain
from tests.agents.shop import Go, Outside, Set, declare


class Steady:
    """The simulator. The attempts of the tools in `slow` stay in flight until `finish`."""

    def __init__(self, build, *, slow=(), path=None, **scripts):
        self.outside, self.slow = Outside(), set(slow)
        self._build, self._scripts, self._path = build, scripts, path
        self.unit = self._declare()
        self.driver = self._start()

    def go(self, order="A", **fields):
        return self.send(Go(order=order, **fields))

    def set(self, **values):
        return self.send(Set(values=values))

    def send(self, signal):
        self.driver.send(signal)
        return self._work()

    def approve(self, by="fiona", **more):
        [request] = self.driver.approvals()
        self.driver.approve(request.id, by=by, **more)
        return self._work()

    def reject(self, by="fiona", **more):
        [request] = self.driver.approvals()
        self.driver.reject(request.id, by=by, **more)
        return self._work()

    def advance(self, seconds):
        self.driver.advance(seconds)
        return self._work()

    def finish(self):
        self.slow.clear()
        return self._work()

    def restart(self, after=0):
        self.unit = self._declare()
        self.driver.restart(self.unit, after=after, landed=self.driver.in_flight())
        return self._work()

    @property
    def effects(self):
        return [*self.outside.effects.values()]

    @property
    def status(self):
        return self.driver.run("A").status

    @property
    def reason(self):
        return self.driver.run("A").reason

    @property
    def state(self):
        return self.driver.state("A")

    @property
    def story(self):
        return "\n".join(line.text for line in explain(self.driver, "A"))

    def prompts(self, name="solve"):
        return [*self.outside.prompts[name].values()]

    def told(self, name="solve"):
        """Each result or refusal in the last prompt."""
        seen = [row for row in self.prompts(name)[-1].history if hasattr(row, "refusal")]
        return [row.refusal or row.result for row in seen]

    def entries(self, kind):
        return [entry.data for entry in self.driver.ledger(kind=kind)]

    def sent(self, tool):
        return [data for data in self.entries("call.sent") if data["tool"] == tool]

    def close(self):
        assert bt.check_replay(self.unit, self.driver).difference is None

    def _declare(self):
        return declare(self._build, self._scripts, self.outside)

    def _start(self):
        return bt.Simulator(self.unit, real=self.unit.tools.values(), manual=True)

    def _work(self):
        while ready := [f for f in self.driver.in_flight() if f.tool not in self.slow]:
            self._end(ready[0])
        return self

    def _end(self, flight):
        self.driver.end(flight)


class Crashing(Steady):
    """Each call's first attempt lands, but its outcome is lost in a crash."""

    def _end(self, flight):
        flights = self.driver.in_flight()
        if any(each.tool in self.slow or each.number > 1 for each in flights):
            self.driver.end(flight)
        else:
            # Building a unit is slow, so only an effect's crash has its graft grown anew.
            has_effect = flight.tool in ("pay", "reserve", "release", "wipe")
            self.driver.restart(self._declare() if has_effect else None, landed=flights)


class Real(Steady):
    """The SQLite executive, closed and opened again before each later signal."""

    def send(self, signal):
        if self.driver.runs():
            self._open.close()
            self.unit = self._declare()
            self.driver = self._start()
        return super().send(signal)

    def close(self):
        self._open.close()
        assert bt.check_replay(self.unit, bt.Store(self._path)).difference is None

    def _start(self):
        self._open = ExitStack()
        return self._open.enter_context(bt.Executive(self.unit, self._path))

    def _work(self):
        self.driver.wait_until_idle(0.5, timeout=60)
        return self
