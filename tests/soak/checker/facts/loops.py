"""The turns of each `Every`, and what their calls have had to wait for."""

from tests.soak.checker.facts.things import Turn
from tests.soak.spec import JOB_KINDS

_ONCE_A_TURN = ("steps", "parallel", "deadline", "optional", "subtree")


class OfLoops:
    def is_ticked(self, run, node):
        """Nothing keeps the run's ticks from reaching it, if it is running."""
        reflexes = (name for above in node.above("subsume") for name in above["reflexes"])
        is_away = run.is_suspended or run.is_parked or run.is_cancelled or run.has_ended
        is_on_the_way = all(run.statuses.get(above.path) == "R" for above, _ in node.way_up)
        is_held = any(self.world[name] for name in reflexes)
        # A side that is stopped at the gate keeps its last status in the ledger.
        is_held |= any(simplex in run.on_fallback for simplex in node.under("simplex", 0))
        return is_on_the_way and not (is_away or is_held)

    def _join_a_turn(self, call, sample):
        run, node, loop = call.run, call.node, call.node.loop
        if loop is None or call.undoes:
            return
        if not call.tool.is_mild:
            self._commit(run, loop)
        elif call.tool.is_harmless and not (call.is_clean_up or node.kind in JOB_KINDS):
            sample = self.samples.get(sample)
            after = max(run.between_turns[loop], sample or 0, _last_turn_of(call))
            call.turn = Turn(
                after, self.place, self.now, sample,
                is_committed=any(not tool.is_mild for tool in self._before(node)),
                may_be_committed=run.commitments[loop] > after,
                busy_until=run.busy_until[loop, call.tool.name],
            )  # fmt: skip
            # A second try, or an offer, is as old as the call that it follows.
            earlier = call.replaces.turn if call.replaces else None
            call.turn.has_waited = bool(earlier and earlier.has_waited)
            call.turn.may_have_waited = (
                earlier.may_have_waited if earlier else "-" in call.key
            ) or run.may_be_busy_until[loop, call.tool.name] > self.now

    def _before(self, node):
        """The tools of the steps that its turn must have taken to come to it."""
        for above, child in node.way_up:
            if above is node.loop:
                break
            for step in (
                above.children[: above.children.index(child)] if above.kind == "steps" else ()
            ):
                if step.kind == "act":
                    yield self.spec.tools[step["tool"]]

    def _commit(self, run, loop):
        """A turn begins only when the calls of the last have settled, so these are of this one."""
        run.commitments[loop] = self.place
        for call in run.calls:
            if call.turn and call.node.loop is loop and not call.is_dropped:
                call.turn.may_be_committed |= call.ending in (None, "withdrawn")
                call.turn.is_committed |= call.ending is None

    def _note_a_busy_receiver(self, call, until):
        if call.turn:
            receiver = call.node.loop, call.tool.name
            call.run.may_be_busy_until[receiver] = until
            if call.must_perish:
                call.run.busy_until[receiver] = until

    def _call_landed_late(self, event):
        self.run.is_overtaken |= bool(event.data.get("is_overtaken"))

    def _call_delayed(self, event):
        is_a_repair = any(entry.kind == "reasoner.rejected" for entry in self.step)
        if (turn := self.call.turn) and not is_a_repair:
            turn.has_waited = turn.may_have_waited = True

    def _interrupt(self, run, surely=True):
        run.interrupted = self.place
        for call in run.calls if surely else ():
            if call.turn and call.ending is None:
                call.turn.has_waited = True


def _last_turn_of(call):
    """A place in an earlier turn, if its node makes one call in each."""
    node = call.node
    between = (above for above, _ in node.way_up[: len(node.way_up) - len(node.loop.way_up) - 1])
    if call.replaces or "-" in call.key or any(a.kind not in _ONCE_A_TURN for a in between):
        return 0
    return next((c.turn.by for c in reversed(call.run.calls) if c.node is node and c.turn), 0)
