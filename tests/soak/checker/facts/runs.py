"""Runs, their sagas and their switches."""

from collections import Counter, defaultdict

from tests.soak.checker.facts.things import Run
from tests.soak.spec import CHOICES


class OfRuns:
    def __init__(self):
        super().__init__()
        self.runs, self.standing_run = {}, None
        self.orders, self.responses, self.released = defaultdict(set), Counter(), Counter()
        self.switches = {}
        """When each engaged switch was engaged, and by what, by its run or None, and its name."""

    @property
    def asked(self):
        """The step's input, or the retry that its run has had to put off until now."""
        unparked = (entry.run for entry in self.step if entry.kind == "run.unparked")
        return (self.run and self.run.id in unparked and self.run.deferred_retry) or self.input

    def switch_of(self, run, simplex):
        return None if simplex.is_unit_wide(self.release) else run.id, simplex.name

    def _run_started(self, event):
        tree = event.data["tree"]
        is_response, note = tree in self.spec.reflexes, self.release.name("field note")
        run = self.runs[event.run] = Run(event.run, self.spec.nodes[tree], is_response, note)
        run.alarms_before = self.alarms
        if tree == "standing":
            for run, name in [*self.switches]:
                if run and run == self.standing_run:
                    self.switches[event.run, name] = self.switches.pop((run, name))
            self.standing_run = event.run
        self.responses[tree] += 1
        if self.input.kind == "signal.received" and event.data["key"] is not None:
            self.orders[tree].add(self.input.data["letter"].data["order"])
            run.amount = self.input.data["letter"].data["amount"]

    def _run_ticked(self, event):
        self.run.statuses |= event.data["statuses"]
        for path, status in event.data["statuses"].items():
            if status == "R" and path.endswith("/advanced"):
                self.run.last_active[self.spec.nodes[path].parent] = event.time
            elif status == "S" and (node := self.spec.nodes.get(path)) and node.kind == "race":
                self._note_the_winners(self.run, node)
            if node := self.spec.nodes.get(path):
                self._note_a_lapse(node, status, event.seq)
                if status != "R" and node.parent and node.parent.kind == "every":
                    loop, between = node.parent, self.run.between_turns
                    # A turn that has paid may go on after a stop.
                    if status != "I" or self.run.commitments[loop] <= between[loop]:
                        between[loop] = self.place

    def _note_a_lapse(self, node, status, seq):
        """An earlier alternative has succeeded, or the condition at the head of one has failed."""
        parent, kinds = node.parent, [above.kind for above, _ in node.way_up]
        if status == "S" and kinds and kinds[0] in CHOICES:
            later = parent.children[parent.children.index(node) + 1 :]
            self.run.lapses |= dict.fromkeys(later, seq)
        is_a_guard = node.kind == "condition" and kinds[0] == "steps" and parent.children[0] is node
        if status == "F" and is_a_guard and kinds[1:] and kinds[1] in CHOICES:
            self.run.lapses[parent] = seq

    def _note_the_winners(self, run, race):
        winners = [child for child in race.children if run.statuses.get(child.path) == "S"]
        calls = [call for winner in winners for call in run.beneath(winner)]
        if any(call.ending == "done" and call.tool.effect != "none" for call in calls):
            run.winners.setdefault(race, winners)

    def _run_suspended(self, event):
        self.run.is_suspended |= "person" in event.data
        self._interrupt(self.run, surely="person" in event.data)

    def _run_resumed(self, event):
        self.run.is_suspended &= "person" not in event.data
        self._interrupt(self.run, surely=False)

    def _run_cancelling(self, event):
        self.run.is_cancelled, self.run.is_suspended = True, False
        self.run.is_dropped = self.run.is_parked

    def _run_parked(self, event):
        self.run.is_parked = True
        if self.input.kind == "retry.asked":
            self.run.deferred_retry = self.input

    def _run_unparked(self, event):
        self.run.is_parked = False
        self._interrupt(self.run, surely=False)

    def _run_migrated(self, event):
        if self.input.kind == "migrate.asked":
            self.run.note = self.release.name("field note")

    def _run_escalated(self, event):
        self.run.is_escalated, self.run.is_overtaken = True, False

    def _run_ended(self, event):
        self.run.has_ended, self.run.ended_at = True, event.time

    def _run_retried(self, event):
        self.run.has_ended = self.run.is_cancelled = False
        self.run.retries += 1
        self.run.deferred_retry = None
        self.run.last_active.clear()

    def _saga_aborted(self, event):
        self.run.was_preempted[self.node] = self.step[-2].kind == "mode.preempted"
        self.run.aborts.append((self.node, event.data["since"] or 0, event.seq))

    def _simplex_switched(self, event):
        self.switches[self.switch_of(self.run, self.node)] = event.time, event.data["property"]
        self.note_an_incident()
        self._simplex_followed(event)

    def _simplex_followed(self, event):
        self.run.on_fallback[self.node] = event.seq
        self.run.onsets[self.node] += 1

    def _simplex_returned(self, event):
        self.run.on_fallback.pop(self.node, None)
        self.run.last_active[self.node] = event.time

    def _switch_released(self, event):
        self.switches.pop((event.run, event.data["switch"]), None)
        self.released[event.run, event.data["switch"]] = event.seq
        if self.asked.kind == "retry.asked" and self.run:
            spells = {node.name: (since, event.seq) for node, since in self.run.on_fallback.items()}
            if spell := spells.get(event.data["switch"]):
                self.run.retried_back[event.data["switch"]] = spell
