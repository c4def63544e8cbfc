"""What a history has shown so far. The world and the roles are worked out from the inputs alone."""

import json
from collections import Counter, defaultdict

from tests.soak.checker.things import Call, Report, Request, Run, Talk
from tests.soak.spec import GARBLED, GRANTED_UP_TO, HARMLESS, REASONERS, ROLES, SECOND, Release

PLAINLY_LATE = 15


class Facts:
    """`call`, `run` and `node` are those of the event in hand, and `input` is its step's."""

    def __init__(self, spec):
        self.spec = spec
        self.calls, self.runs, self.requests = {}, {}, {}
        self.world = defaultdict(bool, level=0, measured=None, epoch=0)
        self.calm_since, self.was_blind = None, False
        self.clock_error, self.is_off_time = 0, False
        """The machine's, and whether the unit's time has had to part from the true time."""
        self.roles = {role: set(people) for role, people in ROLES.items()}
        self.onsets, self.fired, self.responses = Counter(), Counter(), Counter()
        self.released = Counter()
        self.latches = {}
        """When each engaged switch was engaged, and by what, by its run or None, and its name."""
        self.intents, self.landings, self.queued_responses, self.cut_off = [], [], [], []
        self.unjudged = {}
        """The calls that have yet to meet the gate."""
        self.seen, self.durable, self.unread_breaches = set(), {}, {}
        self.orders = defaultdict(set)
        self.reports, self.standing_breaches = [], []
        """Those that were taken, and the breaches among them since the last all-clear."""
        self.deaths, self.suspicions, self.set_aside = Counter(), Counter(), set()
        """Deaths in a row with a tool's call in flight, and with its call or its `reconcile`."""
        self.forgotten, self.held_since, self.backed_up_at = set(), None, None
        """The keys that landed in time that a restore has lost, and the restore's place."""
        self.pruned_before = self.place = 0
        self.release = self.offered = Release()
        self.retired, self.may_park, self.standing_run = set(), False, None
        """What the latest start retired, and whether any has changed what a run may hold."""
        self.believed_used = 0
        self.input, self.step = None, []

    def turn_to(self, event):
        self.now, self.run = event.time, self.runs.get(event.run)
        self.call = self.calls.get(event.data.get("key"))
        self.node = self.spec.node_at(event.data.get("node"))
        self.place += 1
        if event.seq and not self.step:
            self.input = event
            if self.was_blind or event.kind == "driver.started":
                self.was_blind = False
                self.calm_since = None if self.world["hot"] or self.world["alarm"] else event.time

    def learn(self, event):
        if event.seq:
            self.step.append(event)
        if learn := getattr(self, f"_{event.kind.replace('.', '_')}", None):
            learn(event)

    def latch_of(self, run, simplex):
        return None if simplex.is_unit_wide(self.release) else run.id, simplex.name

    def holds(self, reflex):
        return self.world[reflex] and not self.release.has(f"reflex {reflex}", "drop")

    def closing(self, tool):
        """The reflexes that close its scope now."""
        is_scoped = tool.scope and not self.release.has(f"scope of {tool.name}", "drop")
        reflexes = self.spec.reflexes.values() if is_scoped else ()
        return [each for each in reflexes if each.closes == tool.scope and self.holds(each.name)]

    @property
    def window_start(self):
        return self.now - self.spec.window_in(self.release) * SECOND

    def counts_now(self, call):
        """Toward the budget."""
        is_recent = call.ending == "done" and call.ended_at > self.window_start
        return call.cap is not None and (call.may_have_happened or is_recent)

    def cap_for(self, call):
        is_capped = call.tool.spends and not self.release.has("budget cap", "drop")
        return self.spec.cap_in(self.release) if is_capped else None

    def changes(self):
        """What the code on offer does to each thing. A tree that goes takes its switches."""
        new = self.offered.changes.items() - self.release.changes.items()
        found = {thing: how for (thing, how), _ in sorted(new)}
        for root in (root for root in self.spec.trees if found.get(f"tree {root.name}") == "drop"):
            shared = (
                n for n in root.walk() if n.kind == "simplex" and n.is_unit_wide(self.release)
            )
            found |= {f"switch {node.name}": "drop" for node in shared}
        return found

    def new_migrations(self):
        return self.offered.migrations[len(self.release.migrations) :]

    def _code_offered(self, event):
        self.offered = event.data["release"]

    def _deploy(self):
        changes, migrations = self.changes(), self.new_migrations()
        self.retired = {migration.thing for migration in migrations if migration.retires}
        kept = {migration.thing for migration in migrations} - self.retired
        self.release = self.offered
        for thing, how in changes.items():
            if thing in self.retired or not (thing in kept or how in HARMLESS):
                self._begin_afresh(*thing.rsplit(" ", 1), how)

    def _begin_afresh(self, kind, name, how):
        self.may_park |= kind in ("tree", "switch", "reflex") or name == "note"
        if kind == "tree" and how != "rewrite":
            self.orders[name].clear()
            self.standing_run = None if name == "standing" else self.standing_run
        elif kind == "order":
            self.reports, self.standing_breaches = [], []
        elif kind == "reflex":
            self.onsets[name] += self.holds(name)
        elif kind == "field":
            self.world[name] = False
        elif kind == "budget":
            self.landings = [(time, tool, amount, False) for time, tool, amount, _ in self.landings]
        for call in self.calls.values():
            call.cap = None if kind == "budget" else call.cap
            call.called_at = min(call.called_at, 1) if kind == "property" else call.called_at

    def _step_ended(self, event):
        self.step = []

    def report_of(self, letter):
        durable = self.durable[letter.id]
        true_time = durable if letter.error is None else letter.made
        return Report(letter.type == "breach", true_time, durable, letter.error)

    def is_granted(self, call):
        is_small = call.amount <= GRANTED_UP_TO and not self.world["audited"]
        return call.tool.grant == "always" or (call.tool.grant == "small" and is_small)

    def approvals_needed(self, call):
        lead, has_effect = call.node.lead, call.tool.effect != "none"
        of_the_node = (lead["asks"] if has_effect else None) if lead else call.node["approval"]
        is_covered = call.is_exempt or self.is_granted(call)
        needed = (not call.undoes and of_the_node, not is_covered and call.tool.approval)
        return [approval for approval in needed if approval]

    def _process_stalled(self, event):
        """A process that has missed no timer cannot tell a stall from a quiet time."""
        self.was_blind |= event.data["overdue"] >= PLAINLY_LATE

    def _clock_jumped(self, event):
        self.is_off_time |= event.data["error"] < self.clock_error
        self.clock_error = event.data["error"]

    def _driver_clock_set(self, event):
        """The unit's time has leapt, and the true time has not."""
        self.is_off_time = True
        for call in self.calls.values():
            call.ended_at += event.data["by"]
            call.called_at += event.data["by"] if call.called_at > 1 else 0

    def _process_ended(self, event):
        flying = [call for call in self.calls.values() if call.is_flying and call.is_ordinary]
        if not event.data["on_purpose"]:
            self.suspicions.update({call.tool.name for call in flying})
            self.deaths.update({call.tool.name for call in flying if not call.is_reconciling})

    def _tool_set_aside(self, event):
        self.set_aside.add(event.data["tool"])

    def _rearm_asked(self, event):
        if (tool := event.data["name"]) in self.set_aside:
            self.set_aside.remove(tool)
            self.deaths[tool] = self.suspicions[tool] = 0

    def _store_backed_up(self, event):
        self.backed_up_at = min(event.time, self.backed_up_at if self.held_since else event.time)

    def _store_put_back(self, event):
        """These facts are those up to the backup. The receivers remember more."""
        self.forgotten, self.held_since = event.data["landed"], self.place
        for call in self.calls.values():
            call.has_landed |= call.may_have_happened and call.key in self.forgotten

    def _release_asked(self, event):
        self.held_since = None

    def _run_released(self, event):
        if (self.input.kind, self.input.data.get("run")) == ("resume.asked", event.run):
            self.run.released = self.place

    def _prune_asked(self, event):
        self.pruned_before = max(self.pruned_before, event.data["before"])

    def _driver_started(self, event):
        self._deploy()
        self.cut_off, self.intents = [call for call in self.calls.values() if call.is_flying], []
        for call in self.cut_off:
            call.is_flying, call.is_in_doubt = False, call.tool.effect != "none"

    def _signal_durable(self, event):
        letter = event.data["letter"]
        self.durable.setdefault(letter.id, event.time)
        if letter.type == "breach" and letter.id not in self.seen:
            self.unread_breaches.setdefault(letter.id, self.place)

    def _signal_received(self, event):
        letter, reply = event.data["letter"], event.data["reply"]
        self.unread_breaches.pop(letter.id, None)
        if letter.id in self.seen or reply == "invalid":
            return
        self.seen.add(letter.id)
        if letter.type == "sample":
            self.world.update(
                level=letter.data["level"], measured=event.data.get("at") or event.time
            )
        elif letter.type == "set":
            self._change_world(letter.data["values"])
        elif letter.type in ("breach", "clear") and reply != "stale":
            self.reports.append(report := self.report_of(letter))
            self.standing_breaches = [*self.standing_breaches, report] if report.is_breach else []
            self._change_world({"breached": report.is_breach})

    def _change_world(self, values):
        world, before = self.world, self.world.copy()
        world.update(
            {n: v for n, v in values.items() if not self.release.has(f"field {n}", "drop")}
        )
        for name, reflex in self.spec.reflexes.items():
            has_new_key = reflex.has_onset_key and world["epoch"] != before["epoch"]
            self.onsets[name] += self.holds(name) and (not before[name] or has_new_key)
        is_calm = not (world["hot"] or world["alarm"])
        self.calm_since = (self.calm_since or self.now) if is_calm else None

    def _role_asked(self, event):
        holders = self.roles[event.data["role"]]
        (holders.add if event.data["holds"] else holders.discard)(event.data["person"])

    def _attempt_ended(self, event):
        call, ending = self.call, event.data["ending"]
        if not (call and call.is_flying and event.data["send"] == call.sends):
            return
        call.is_flying = False
        if not call.is_reconciling:
            self.deaths[call.tool.name] = self.suspicions[call.tool.name] = 0
        if ending == "unknown" or event.data["result"] == json.dumps(GARBLED):
            call.is_in_doubt = call.tool.effect != "none"
        elif ending == "refused" and call.is_reconciling:
            call.is_in_doubt = False
        if not call.is_in_doubt:
            call.first_sent_at = None

    def _settle_asked(self, event):
        if not event.data["reply"]:
            call = self.call
            call.cap = call.cap if call.is_in_doubt else self.cap_for(call)
            call.is_in_doubt, call.first_sent_at = False, None

    def _reflex_fired(self, event):
        self.fired[event.data["reflex"]] += 1

    def _run_started(self, event):
        tree = event.data["tree"]
        is_response, note = tree in self.spec.reflexes, self.release.name("field note")
        self.runs[event.run] = Run(event.run, self.spec.nodes[tree], is_response, note)
        if tree == "standing":
            for run, name in [
                key for key in self.latches if key[0] and key[0] == self.standing_run
            ]:
                self.latches[event.run, name] = self.latches.pop((run, name))
            self.standing_run = event.run
        self.responses[tree] += 1
        if self.input.kind == "signal.received" and event.data["key"] is not None:
            self.orders[tree].add(self.input.data["letter"].data["order"])

    def _run_ticked(self, event):
        self.run.statuses |= event.data["statuses"]
        for path, status in event.data["statuses"].items():
            if status == "R" and path.endswith("/advanced"):
                self.run.last_active[self.spec.nodes[path].parent] = event.time
            elif status == "S" and (node := self.spec.nodes.get(path)) and node.kind == "race":
                self._note_the_winners(self.run, node)

    def _note_the_winners(self, run, race):
        winners = [child for child in race.children if run.statuses.get(child.path) == "S"]
        calls = [call for winner in winners for call in run.beneath(winner)]
        if any(call.ending == "done" and call.tool.effect != "none" for call in calls):
            run.winners.setdefault(race, winners)

    def _run_suspended(self, event):
        self.run.is_suspended |= "person" in event.data

    def _run_resumed(self, event):
        self.run.is_suspended &= "person" not in event.data

    def _run_cancelling(self, event):
        self.run.is_cancelled, self.run.is_suspended = True, False
        self.run.is_dropped = self.run.is_parked

    def _run_parked(self, event):
        self.run.is_parked = True

    def _run_unparked(self, event):
        self.run.is_parked = False

    def _run_migrated(self, event):
        if self.input.kind == "migrate.asked":
            self.run.note = self.release.name("field note")

    def _run_escalated(self, event):
        self.run.is_escalated = True

    def _run_ended(self, event):
        self.run.has_ended, self.run.ended_at = True, event.time

    def _run_retried(self, event):
        self.run.has_ended = self.run.is_cancelled = False
        self.run.retries += 1
        self.run.last_active.clear()

    def _saga_aborted(self, event):
        self.run.was_preempted[self.node] = self.step[-2].kind == "mode.preempted"
        self.run.aborts.append((self.node, event.data["since"] or 0, event.seq))

    def _simplex_switched(self, event):
        self.latches[self.latch_of(self.run, self.node)] = event.time, event.data["property"]
        self._simplex_followed(event)

    def _simplex_followed(self, event):
        self.run.on_fallback[self.node] = event.seq
        self.run.onsets[self.node] += 1

    def _simplex_returned(self, event):
        self.run.on_fallback.pop(self.node, None)
        self.run.last_active[self.node] = event.time

    def _switch_released(self, event):
        self.latches.pop((event.run, event.data["switch"]), None)
        self.released[event.run, event.data["switch"]] = event.seq
        if self.input.kind == "retry.asked" and self.run:
            spells = {node.name: (since, event.seq) for node, since in self.run.on_fallback.items()}
            if spell := spells.get(event.data["switch"]):
                self.run.retried_back[event.data["switch"]] = spell

    def _request_opened(self, event):
        amount = event.data.get("arguments", {}).get("amount")
        role, needed = event.data["role"], self.approvals_needed(self.call) if self.call else []
        terms = [approval for approval in needed if approval.role == role]
        self.requests[event.data["request"]] = Request(self.call, role, amount, event.time, terms)
        self._meet_the_gate(event)

    def _meet_the_gate(self, event):
        self.unjudged.pop(event.data.get("key"), None)

    _call_held = _meet_the_gate

    def _request_approved(self, event):
        request = self.requests[event.data["request"]]
        request.approved_at, request.is_open = event.time, False
        request.call.approvals[request.role], request.call.ready = request, self.place

    def _request_closed(self, event):
        self.requests[event.data["request"]].is_open = False

    _request_rejected = _request_expired = _request_withdrawn = _request_answered = _request_closed

    def _call_proposed(self, event):
        data = event.data
        tool, undoes = self.spec.tools[data["tool"]], self.calls.get(data.get("undoes"))
        amount = (data["arguments"] or {}).get("amount")
        call = Call(data["key"], self.run, self.node, tool, amount, event.seq, undoes)
        self.calls[call.key] = self.unjudged[call.key] = call
        call.ready = self.place
        if (lead := self.node.lead) and not undoes and tool.name not in REASONERS:
            call.talk = self.run.talks[lead]
            call.talk.calls.append(call)
        self.run.calls.append(call)
        if undoes:
            undoes.undo = call
        if self.run.is_response and not tool.strict:
            self.queued_responses.append(call)

    def _call_sent(self, event):
        call = self.call
        call.attempts, call.called_at = call.attempts + 1, call.called_at or event.time
        call.first_sent_at = call.first_sent_at or event.time
        call.cap = call.cap or self.cap_for(call)
        if call.tool.effect != "none":
            self.run.last_active |= dict.fromkeys(call.node.under("simplex", 0), event.time)
        self._call_reconciling(event)

    def _call_reconciling(self, event):
        call = self.call
        self._meet_the_gate(event)
        call.is_flying, call.is_reconciling = True, event.kind == "call.reconciling"
        if call.is_reconciling and not call.is_in_doubt:
            call.is_in_doubt, call.first_sent_at = True, self.backed_up_at
            call.cap = self.cap_for(call)
        call.sends += 1
        self.intents.append((call.key, call.is_reconciling))

    def _call_resumed(self, event):
        self.call.ending, self.call.proposed, self.call.ready = None, event.seq, self.place

    def _call_ended(self, event):
        call = self.call
        call.ending, call.ended, call.ended_at = event.kind[5:], event.seq, event.time
        call.is_in_doubt = False
        self._meet_the_gate(event)
        if call.ending == "done":
            call.has_landed |= call.key in self.forgotten
            call.called_at = call.called_at or event.time
            if call.tool.name == "scheme":
                call.talk.plan = event.data["result"].get("tasks")
            self.believed_used += call.tool.takes * call.amount

    _call_done = _call_refused = _call_withdrawn = _call_ended

    def _wire_departed(self, event):
        if (intent := (event.data["key"], event.data["is_reconcile"])) in self.intents:
            self.intents.remove(intent)
        if "turn" in event.data and (call := self.call):
            if event.data["turn"] == 0 and not call.talk:
                call.run.talks[call.node.lead] = Talk()
            call.talk = call.talk or call.run.talks[call.node.lead]
            call.talk.turns += 1

    def _wire_landed(self, event):
        tool, is_capped = self.spec.tools[event.data["tool"]], bool(self.call and self.call.cap)
        self.landings.append((event.time, tool, event.data["amount"], is_capped))
        if self.call:
            self.call.has_landed = True
