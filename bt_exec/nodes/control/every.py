"""Every: the loop of a standing tree, with one turn for each sample or period."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.model.signal import Signal
from bt_exec.nodes.control.deadline import Deadline
from bt_exec.sdk import (
    FAILURE,
    RUNNING,
    SUCCESS,
    Facts,
    Node,
    Offer,
    Site,
    in_words,
    is_doomed,
    signal_name,
    stop,
)

LOSSES_TO_TELL_OF = 3
MOST_RETAKES = 10


class Every(Node):
    """Runs its child at once, and again after each period or new signal, until a turn fails.

    Beats that come during a turn make one more turn, not one each. Functions beneath it get
    the turn's signal as `sample`. A turn that has ended is final: nothing above undoes it, and
    nothing of it is kept but the ledger, so the run's state does not grow.

    The newest command wins. A call that is harmless to repeat, and has had to wait, is dropped
    at the next beat or at its deadline. Its turn is then *lost*, which is no failure.
    """

    fails_with_its_child = True
    is_a_last_resort = False
    """Set by a Simplex whose fallback would fail with it. A refusal then only loses a turn."""

    @dataclass
    class Memory:
        turn: int = 0
        is_in_a_turn: bool = False
        beat: int | None = None
        """The instant of the last beat, or the ledger position of the last sample."""
        was_interrupted: bool = False
        was_stopped: bool = False
        """In a turn that had asked for something costly, which may have to be finished."""
        losses: int = 0
        """Turns lost in a row, counted up to `LOSSES_TO_TELL_OF`."""
        has_escalated: bool = False
        retake_at: int | None = None
        """When to take another turn, if no beat has come by then."""
        retakes: int = 0
        is_a_retake: bool = False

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
        child.let_calls_perish()
        if signal := self._signal:
            child.offer(Offer("sample", signal, lambda context: context.sample(self, signal)))

    def setup(self, **kwargs: object) -> None:
        sites = [node.site for node in self.child.iterate() if isinstance(node, Node)]
        tools = [tool for site in sites for tool in (site.tool, *site.tools) if tool]
        self._has_perishables = any(tool.is_harmless_to_repeat for tool in tools)
        is_a_brake = self.is_a_last_resort and self.site.immediate
        takes_the_sample = any("sample" in site.takes for site in sites)
        self._needs_no_sample = is_a_brake and not takes_the_sample
        self._spends_its_samples = (
            takes_the_sample and any(tool.effect == "irreversible" for tool in tools)
            if self.site.immediate
            else any(tool.is_costly for tool in tools)
        )
        self._may_retake = (
            any(tool.effect != "none" for tool in tools)
            and all(tool.is_harmless_to_repeat and not tool.is_reasoner for tool in tools)
            and not any(site.may_ask_someone for site in sites)
        )

    @property
    def is_losing_turns(self) -> bool:
        return bool(self.memory.losses)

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
        if memory.was_stopped:
            if not context.subtrees.is_calm(self.child):
                return RUNNING
            self._finish_or_abandon_the_turn()
            memory = self.memory
        if self._has_perishables:
            self._catch_up()
        while True:
            if not (memory.is_in_a_turn or self._begin_a_turn()):
                return RUNNING
            status = self.run(self.child)
            if status is SUCCESS:
                memory.losses = memory.retakes = 0
            elif status is FAILURE and self._is_only_lost():
                self._lose_the_turn(context.why, has_failed=not self._has_gone_stale())
            elif status is RUNNING and self._has_perishables and (why := self._drop_if_stale()):
                stop(self.child)
                self._lose_the_turn(why, has_failed=False)
            else:
                return status
            memory.is_in_a_turn = False

    def is_doomed(self) -> bool:
        return is_doomed(self.child) and not self._is_only_lost()

    def halt(self) -> None:
        is_costly = self.memory.is_in_a_turn and self.context.perishables.is_committed(self.child)
        may_go_on = is_costly and not is_doomed(self.child)
        super().halt()
        if may_go_on:
            self.memory.was_stopped = True
        else:
            self._abandon_the_turn()

    def reopen(self) -> None:
        super().reopen()
        if not self.memory.was_stopped:
            self._abandon_the_turn()

    def start_afresh(self) -> None:
        """A sample that may have been paid for is not taken again."""
        beat = self.memory.beat
        super().start_afresh()
        if self._signal and self._spends_its_samples:
            self.memory.beat = beat

    def _finish_or_abandon_the_turn(self) -> None:
        """Or "pay, then mark as paid" would lose its second half, and the next turn pay again."""
        if self.context.perishables.is_half_done(self.child):
            self.memory.was_stopped = False
            self.context.subtrees.reopen(self.child)
        else:
            self._abandon_the_turn()

    def _abandon_the_turn(self) -> None:
        """What it decided is out of date, and its beat is used, so the next beat starts anew."""
        self.memory = self.Memory(turn=self.memory.turn, beat=self.memory.beat)

    def _begin_a_turn(self) -> bool:
        context, memory = self.context, self.memory
        if not context.subtrees.is_unwinding(self.child):
            context.subtrees.forget(self.child)
        if not context.subtrees.is_calm(self.child) or (beat := self._next_beat()) is None:
            return False
        context.subtrees.renew(self.child)
        memory.is_a_retake = beat == memory.beat
        memory.turn, memory.beat, memory.is_in_a_turn = memory.turn + 1, beat, True
        memory.was_interrupted, memory.retake_at = False, None
        return True

    def _next_beat(self) -> int | None:
        context = self.context
        last: int | None = self.memory.beat
        if self._signal:
            # A brake does not wait for a new sample, however old the last one is.
            after = 0 if last is None and self.site.immediate else last
            beat = context.take_sample(self, self._signal, after)
            if beat is None and last is None and self._needs_no_sample:
                beat = 0
        elif last is None:
            beat = context.instant
        else:
            now = context.instant
            beat = now - (now - last) % self._period if self._has_a_newer_beat() else None
        retake_at = self.memory.retake_at
        return last if beat is None and retake_at and context.clock.reached(retake_at) else beat

    def _has_a_newer_beat(self) -> bool:
        context = self.context
        last: int = self.memory.beat
        if self._signal:
            return context.newest_sample(self._signal) > last
        return context.clock.reached(last + self._period)

    # Turns that are lost

    def _catch_up(self) -> None:
        """With what has happened to the run since its last tick."""
        context, memory = self.context, self.memory
        if context.perishables.was_interrupted(self) and memory.is_in_a_turn:
            memory.was_interrupted = True
        # The sample of a turn that was lost is too old to act on.
        is_fresh = memory.is_in_a_turn or not memory.losses
        will_command = self._may_retake and (is_fresh or memory.retake_at or not self._signal)
        # If its own calls land out of order each time, one more turn would not help.
        is_overtaken = will_command and context.perishables.take_on_an_overtaken(
            self, even_its_own=not memory.is_a_retake
        )
        if is_overtaken and is_fresh:
            memory.retake_at = context.instant

    def _drop_if_stale(self) -> str | None:
        """Why the turn is lost, once a call of it is dropped and the others have settled."""
        context, child = self.context, self.child
        if self.memory.was_interrupted:
            context.perishables.count_as_waiting(child)
        if context.perishables.have_waited(child) and self._has_a_newer_beat():
            newer = "sample" if self._signal else "period"
            context.perishables.drop(child, f"a newer {newer} has come")
        return context.perishables.why_dropped(child) if context.subtrees.is_calm(child) else None

    def _is_only_lost(self) -> bool:
        """Of a turn that has failed, or is about to."""
        if self._has_gone_stale():
            return True
        is_late = isinstance(_culprit(self.child), Deadline)
        return self.is_a_last_resort and (is_late or bool(self.context.calls.refusal(self.child)))

    def _has_gone_stale(self) -> bool:
        late = _culprit(self.child)
        if not isinstance(late, Deadline) or self.context.perishables.is_committed(self.child):
            return False
        return bool(late.memory.was_kept_waiting or self.memory.was_interrupted)

    def _lose_the_turn(self, why: str, *, has_failed: bool) -> None:
        context, memory = self.context, self.memory
        is_the_last = not (memory.losses or self._has_a_newer_beat())
        if is_the_last or memory.losses == LOSSES_TO_TELL_OF - 1:
            context.record(self, "turns.lost", count=memory.losses + 1, reason=why)
        was_overtaken = memory.retake_at is not None
        memory.losses, memory.retake_at = min(memory.losses + 1, LOSSES_TO_TELL_OF), None
        if not self.is_a_last_resort:
            if was_overtaken and self._signal and not self._has_a_newer_beat():
                context.undo.escalate(self, f"an old call landed late, and is in force: {why}")
            return
        if (has_failed or memory.losses == LOSSES_TO_TELL_OF) and not memory.has_escalated:
            memory.has_escalated = True
            context.undo.escalate(self, f"the fallback is not getting through, and goes on: {why}")
        # The samples may have stopped, which may be why the fallback has control.
        if self._may_retake and memory.retakes < MOST_RETAKES and not self._has_a_newer_beat():
            memory.retake_at = context.instant + (SECOND << memory.retakes)
            memory.retakes += 1


def _culprit(node: Behaviour) -> Behaviour:
    """The innermost node that has failed, of those that ran last."""
    failed = (c for c in reversed(node.children) if c.status is FAILURE or is_doomed(c))
    return next(map(_culprit, failed), node)
