"""What has befallen the process, its clock and its store."""

from collections import Counter

PLAINLY_LATE = 15


class OfTheMachine:
    def __init__(self):
        super().__init__()
        self.was_blind, self.cut_off = False, []
        self.clock_error, self.is_off_time = 0, False
        """The machine's, and whether the unit's time has had to part from the true time."""
        self.deaths, self.suspicions, self.set_aside = Counter(), Counter(), set()
        """Deaths in a row with a tool's call in flight, and with its call or its `reconcile`."""
        self.forgotten, self.held_since = set(), None
        """The keys that had landed by the latest restore, and its place until it is released."""
        self.backed_up_at = self.lost_since = self.pruned_before = 0
        self.keep, self.at_the_last_incident = None, set()
        """The retention, and the runs that were then under way."""

    def _driver_started(self, event):
        self._deploy()
        self.cut_off, self.intents = [call for call in self.calls.values() if call.is_flying], []
        for call in self.cut_off:
            call.is_flying, call.is_in_doubt = False, call.tool.effect != "none"
        for run in self.runs.values():
            self._interrupt(run)

    def _process_ended(self, event):
        flying = [call for call in self.calls.values() if call.is_flying and call.is_ordinary]
        if not event.data["on_purpose"]:
            self.suspicions.update({call.tool.name for call in flying})
            self.deaths.update({call.tool.name for call in flying if not call.is_reconciling})

    def _process_stalled(self, event):
        """A process that has missed no timer cannot tell a stall from a quiet time."""
        self.was_blind |= event.data["overdue"] >= PLAINLY_LATE

    def _tool_set_aside(self, event):
        self.set_aside.add(event.data["tool"])

    def _rearm_asked(self, event):
        if (tool := event.data["name"]) in self.set_aside:
            self.set_aside.remove(tool)
            self.deaths[tool] = self.suspicions[tool] = 0

    def _clock_jumped(self, event):
        self.is_off_time |= event.data["error"] < self.clock_error
        self.clock_error = event.data["error"]

    def _driver_clock_set(self, event):
        """The unit's time has leapt, and the true time has not."""
        self.is_off_time = True
        for call in self.calls.values():
            call.ended_at += event.data["by"]
            call.called_at += event.data["by"] if call.called_at > 1 else 0

    def _store_backed_up(self, event):
        self.backed_up_at = event.time

    def _store_put_back(self, event):
        """These facts are those up to the backup. The receivers remember more."""
        self.lost_since = self.lost_since if self.held_since else self.backed_up_at
        self.forgotten, self.held_since = event.data["landed"], self.place
        lost = event.data["lost"]
        if lost.clock_error != self.clock_error or lost.is_off_time:
            # No executive has seen the jump, so it passes for time spent down.
            self.is_off_time, self.clock_error = True, lost.clock_error
            self._uncap_landings()
        for call in self.calls.values():
            call.has_landed |= call.may_have_happened and call.key in self.forgotten

    def _release_asked(self, event):
        self.held_since = None

    def _run_released(self, event):
        if (self.input.kind, self.input.data.get("run")) == ("resume.asked", event.run):
            self.run.released = self.place

    def _driver_retention_set(self, event):
        self.keep = event.data["terms"]["keep"]

    def note_an_incident(self):
        if self.keep:
            self.at_the_last_incident = {run.id for run in self.runs.values() if not run.has_ended}

    def _prune_asked(self, event):
        self.pruned_before = max(self.pruned_before, event.data["before"])
