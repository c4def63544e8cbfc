"""Calls and their approvals: what the unit believes, and what the receivers saw."""

import json
from datetime import datetime

from tests.soak.checker.facts.things import Call, Question, Request, Talk
from tests.soak.spec import GARBLED, GRANTED_UP_TO, REASONERS, SECOND


class OfCalls:
    def __init__(self):
        super().__init__()
        self.calls, self.requests, self.believed_used = {}, {}, 0
        self.intents, self.landings, self.queued_responses = [], [], []
        self.unjudged = {}
        """The calls that have yet to meet the gate."""

    @property
    def window_start(self):
        return self.now - self.spec.window_in(self.release) * SECOND

    def counts_now(self, call):
        """Toward the budget."""
        is_recent = call.ending == "done" and call.ended_at > self.window_start
        return call.cap is not None and (call.may_have_happened or is_recent)

    def cap_for(self, call):
        is_capped = call.tool.spends and not any(
            self.release.has("budget cap", how) for how in ("drop", "bypass")
        )
        return self.spec.cap_in(self.release) if is_capped else None

    def _uncap_landings(self):
        self.landings = [(time, tool, amount, False) for time, tool, amount, _ in self.landings]

    def is_granted(self, call):
        is_small = call.amount <= GRANTED_UP_TO and not self.world["audited"]
        return call.tool.grant == "always" or (call.tool.grant == "small" and is_small)

    def approvals_needed(self, call):
        lead, has_effect = call.node.lead, call.tool.effect != "none"
        of_the_node = (lead["asks"] if has_effect else None) if lead else call.node["approval"]
        is_covered = call.is_exempt or (
            self.is_granted(call) and not (call.edit and call.lacks_a_grant)
        )
        needed = (not call.undoes and of_the_node, not is_covered and call.tool.approval)
        return [approval for approval in needed if approval]

    def _attempt_ended(self, event):
        call, ending = self.call, event.data["ending"]
        if not (call and call.is_flying and event.data["send"] == call.sends):
            return
        call.is_flying = False
        if event.data.get("retry_after"):
            self._note_a_busy_receiver(call, event.time + event.data["retry_after"])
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

    def _request_opened(self, event):
        amount = event.data.get("arguments", {}).get("amount")
        role, needed = event.data["role"], self.approvals_needed(self.call) if self.call else []
        terms = [approval for approval in needed if approval.role == role]
        request = self.requests[event.data["request"]] = Request(
            self.call, role, amount, event.time, terms
        )
        if call := self.call:
            last, call.request = call.request, request
            call.lacks_a_grant |= all(each.edits for each in terms) and not self.is_granted(call)
            if last and last is call.edit and last.role == role and event.time < last.expires:
                request.opened_at = last.opened_at
            request.expires = datetime.fromisoformat(event.data["expires"]).timestamp() * SECOND
        self._meet_the_gate(event)
        if not self.call:
            self.run.questions[event.data["request"]] = Question(self.node, event.seq)

    def _meet_the_gate(self, event):
        self.unjudged.pop(event.data.get("key"), None)

    def _call_held(self, event):
        self._meet_the_gate(event)
        self._call_delayed(event)
        has_cause = "slot" in event.data["reason"] or self.run.is_parked or self.run.is_suspended
        if has_cause and self.call in self.queued_responses:
            self.queued_responses.remove(self.call)

    def _request_signed(self, event):
        request = self.requests[event.data["request"]]
        request.call.yeses[request.role].add(event.data["by"])

    def _request_edited(self, event):
        request = self.requests[event.data["request"]]
        call, request.amount = request.call, event.data["arguments"]["amount"]
        call.first_amount = call.first_amount or call.amount
        call.amount, call.edit, call.approvals, call.ready = request.amount, request, {}, self.place
        call.yeses.clear()
        self._request_signed(event)
        self._request_closed(event)
        if all(each.people == 1 for each in request.terms):
            self._request_approved(event)

    def _call_edited(self, event):
        self.call.amount = event.data["arguments"]["amount"]

    def _request_approved(self, event):
        self._request_signed(event)
        request = self.requests[event.data["request"]]
        request.approved_at, request.is_open = event.time, False
        request.call.approvals[request.role], request.call.ready = request, self.place

    def _request_closed(self, event):
        self.requests[event.data["request"]].is_open = False

    def _request_rejected(self, event):
        self._request_closed(event)
        self.run.questions.pop(event.data["request"], None)
        if call := self.requests[event.data["request"]].call:
            call.is_rejected = True

    _request_expired = _request_withdrawn = _request_answered = _request_closed

    def _call_proposed(self, event):
        data = event.data
        tool, undoes = self.spec.tools[data["tool"]], self.calls.get(data.get("undoes"))
        amount = (data["arguments"] or {}).get("amount")
        call = Call(data["key"], self.run, self.node, tool, amount, event.seq, undoes)
        self.calls[call.key] = self.unjudged[call.key] = call
        call.ready, call.job = self.place, (data["arguments"] or {}).get("job")
        if (lead := self.node.lead) and not undoes and tool.name not in REASONERS:
            call.talk = self.run.talks[lead]
            call.talk.calls.append(call)
        if replaced := self.calls.get(data.get("replaces")):
            call.replaces, call.offered_by = replaced, replaced.offered_by
            call.edit, call.lacks_a_grant = replaced.edit, replaced.lacks_a_grant
        self._join_a_turn(call, (data["arguments"] or {}).get("sample"))
        self.run.calls.append(call)
        self.run.is_overtaken = False
        if undoes:
            undoes.undo = call
        if self.run.is_response and not tool.strict:
            self.queued_responses.append(call)

    def _call_sent(self, event):
        call = self.call
        call.attempts, call.called_at = call.attempts + 1, call.called_at or event.time
        call.first_sent_at = call.first_sent_at or event.time
        call.cap = call.cap or self.cap_for(call)
        call.last_sent, call.offered_by = event.seq, ()
        if call.tool.effect != "none":
            self.run.last_active |= dict.fromkeys(call.node.under("simplex", 0), event.time)
        self._call_reconciling(event)

    def _call_reconciling(self, event):
        call = self.call
        self._meet_the_gate(event)
        call.is_flying, call.is_reconciling = True, event.kind == "call.reconciling"
        if call.is_reconciling and not call.is_in_doubt:
            call.is_in_doubt, call.first_sent_at = True, self.lost_since
            call.cap = self.cap_for(call)
        call.sends += 1
        self.intents.append((call.key, call.is_reconciling))

    def _call_resumed(self, event):
        self.call.ending, self.call.proposed, self.call.ready = None, event.seq, self.place
        if turn := self.call.turn:
            turn.may_have_waited, turn.by_time = True, event.time

    def _call_in_doubt(self, event):
        self.call.awaits_a_person = True

    def _simplex_repaired(self, event):
        self.calls[event.data["proposal"]["key"]].offered_by += (
            (self.node, event.data["property"]),
        )

    def _call_ended(self, event):
        call = self.call
        call.ending, call.ended, call.ended_at = event.kind[5:], event.seq, event.time
        call.was_let_go |= call.is_in_doubt and call.ending != "done"
        call.is_dropped = call.ending == "withdrawn" and bool(event.data.get("reason"))
        call.is_in_doubt = call.awaits_a_person = False
        self._meet_the_gate(event)
        if call.ending == "done":
            call.has_landed |= call.key in self.forgotten
            call.called_at = call.called_at or event.time
            if call.tool.name == "scheme":
                tasks = event.data["result"].get("tasks", [])
                call.run.tasks.setdefault(call.node.lead, []).extend(tasks)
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
