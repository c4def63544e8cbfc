"""Every: the loop of a standing tree, with one turn for each sample or period."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.model.signal import Signal
from bt_exec.sdk import RUNNING, SUCCESS, Facts, Node, Offer, Site, in_words, signal_name


class Every(Node):
    """Runs its child at once, and again after each period or new signal, until a turn fails.

    Beats that come during a turn make one more turn, not one each. Functions beneath it get
    the turn's signal as `sample`. A turn that has ended is final: nothing above undoes it, and
    nothing of it is kept but the ledger, so the run's state does not grow.
    """

    fails_with_its_child = True

    @dataclass
    class Memory:
        turn: int = 0
        is_in_a_turn: bool = False
        beat: int | None = None
        """The instant of the last beat, or the ledger position of the last sample."""

    def __init__(
        self,
        beat: Duration | type[Signal],
        child: Behaviour,
        *,
        name: str = "every",
        version: int = 0,
    ) -> None:
        super().__init__(name, [child], version=version)
        self.child = child
        self._signal = beat if isinstance(beat, type) else None
        self._period = 0 if isinstance(beat, type) else positive_span(beat, f"{name}: the period")

    def prepare(self, site: Site) -> None:
        if self._signal:
            site.samples(self._signal)

    def enclose(self, child: Site) -> None:
        child.is_a_job = True
        if signal := self._signal:
            child.offer(Offer("sample", signal, lambda context: context.sample(self, signal)))

    def activation(self) -> int:
        turn: int = self.memory.turn
        return turn

    def diagram_facts(self) -> Facts:
        period = in_words(self._period / SECOND)
        return {
            "family": "loop",
            "note": signal_name(self._signal) if self._signal else period,
        }

    def update(self) -> Status:
        context, memory = self.context, self.memory
        while True:
            if not memory.is_in_a_turn:
                if not context.subtrees.is_unwinding(self.child):
                    context.subtrees.forget(self.child)
                if not context.subtrees.is_calm(self.child) or (beat := self._next_beat()) is None:
                    return RUNNING
                context.subtrees.renew(self.child)
                memory.turn, memory.beat, memory.is_in_a_turn = memory.turn + 1, beat, True
            status = self.run(self.child)
            if status is not SUCCESS:
                return status
            memory.is_in_a_turn = False

    def halt(self) -> None:
        super().halt()
        self._abandon_the_turn()

    def reopen(self) -> None:
        super().reopen()
        self._abandon_the_turn()

    def _abandon_the_turn(self) -> None:
        """What it decided is out of date, and its beat is used, so the next beat starts anew."""
        self.memory.is_in_a_turn = False

    def _next_beat(self) -> int | None:
        context = self.context
        last: int | None = self.memory.beat
        if self._signal:
            # A brake does not wait for a new sample, however old the last one is.
            after = 0 if last is None and self.site.immediate else last
            return context.take_sample(self, self._signal, after)
        now = context.instant
        if last is None:
            return now
        return (
            now - (now - last) % self._period
            if context.clock.reached(last + self._period)
            else None
        )
