"""Ways to break the laws in the product, as edits of its source made in memory."""

import importlib
import inspect
from contextlib import contextmanager
from functools import reduce
from types import CodeType
from typing import NamedTuple

_ON_A_STORE_ONLY = (
    "drivers.",
    "kernel.flow.holdback:",
    "kernel.round:Round.next_step",
    "kernel.work.transaction:Transaction.elapsed",
)


class Stale(Exception):
    """The kernel has changed, so the mutation must be written anew."""


class Mutation(NamedTuple):
    """In `function`, which is `module:name` under bt_exec, the text `old` becomes `new`."""

    law: int
    fault: str
    function: str
    old: str
    new: str
    theme: str | None = None
    """That of the days on which it is tried."""

    @property
    def needs_a_store(self):
        """Only the days on a store have a clock that can be set, and signals that wait unread."""
        return self.function.startswith(_ON_A_STORE_ONLY)

    @contextmanager
    def applied(self):
        function, code = self.compiled()
        original, function.__code__ = function.__code__, code
        try:
            yield
        finally:
            function.__code__ = original

    def compiled(self):
        module_name, name = self.function.split(":")
        try:
            module = importlib.import_module(f"bt_exec.{module_name}")
            function = reduce(getattr, name.split("."), module)
            function = inspect.unwrap(
                getattr(function, "fget", getattr(function, "func", function))
            )
        except (ImportError, AttributeError) as error:
            raise Stale(f"'{self.fault}': {self.function} is gone") from error
        before = inspect.getsource(function)
        if (times := before.count(self.old)) != 1:
            raise Stale(f"'{self.fault}': {self.function} has {self.old!r} {times} times, not once")
        source = inspect.getsource(module).replace(before, before.replace(self.old, self.new))
        codes = _within(compile(source, module.__file__, "exec"))
        return function, next(code for code in codes if code.co_qualname == name)


def _within(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _within(constant)


# The quick set tries the first of each law in MUTATIONS, so put there one that is soon caught.
# fmt: off
CALLS = [
    Mutation(8, "A call goes out with no entry", "kernel.flow.dispatch:send",
             "txn.record(\n            facts.CallSent(", "(\n            facts.CallSent("),
    Mutation(8, "A call in flight is not stored as such", "kernel.flow.dispatch:send",
             "keys.flying(call.run, call.id, among)", '""'),
    Mutation(8, "`verify` is skipped", "kernel.calls.acceptance:objection_to",
             "if contract.verify is None:", "if True:"),
    # `conclude` would make an error of such a success, so it is passed over that once.
    Mutation(8, "A node succeeds once its call is sent", "nodes.leaves.act:Act.update",
             "if (status := call.status) is SUCCESS:",
             "if call._call.phase == 'sent':\n"
             "            context.calls.conclude = lambda *_: delattr(context.calls, 'conclude')\n"
             "            return SUCCESS\n"
             "        if (status := call.status) is SUCCESS:"),
    Mutation(8, "A large result is kept inline", "kernel.state.artifacts:keep",
             "len(text) <= LARGEST_INLINE", "True"),

    Mutation(9, "The key leaves out the signal", "kernel.ticking.activation:_id",
             "if not site.loops:",
             "return digest(path, *[loop.activation() for loop in site.loops])\n"
             "    if not site.loops:"),
    Mutation(9, "Arguments are worked out on every tick", "kernel.ticking.run_calls:RunCalls.make",
             "if call is None or call.is_to_be_made_anew",
             "if call and not call.is_to_be_made_anew and call.phase != 'undone':\n"
             "            call = txn.call(run.id, call_id)\n"
             "            call.arguments = tool.arguments.dump(validated(tool, arguments()))\n"
             "        if call is None or call.is_to_be_made_anew"),
    Mutation(9, "The key leaves out the loop's turn", "kernel.ticking.activation:_id",
             "if not site.loops:", "if site.tool or not site.loops:"),

    Mutation(10, "A refusal settles an earlier unknown", "kernel.calls.lifecycle:refuse",
             "if call.doubt:", "call.doubt = False\n    if call.doubt:"),
    Mutation(10, "An unknown outcome counts as not done", "kernel.calls.attempts:_unknown",
             'contract.tool.effect == "none" and ', ""),
    Mutation(10, "A resend outlives the key", "kernel.flow.dispatch:_may_not_resend",
             "txn.now + tool.timeout_span", "txn.now"),
    Mutation(10, "Stopping drops a call in doubt", "kernel.calls.lifecycle:withdraw",
             'elif not (call.settled or call.phase == "sent") and '
             "(call.may_be_left or not call.doubt):",
             'elif call.phase in ("backoff", "held", "queued", "approval"):\n'
             "        call.doubt = False"),

    Mutation(11, "Undoing starts with calls in flight", "nodes.control.saga:Saga.update",
             "context.subtrees.is_calm(self.child) and ", ""),
    Mutation(11, "The oldest call is undone first", "kernel.ticking.run_undo:RunUndo.newest",
             "txn.view.scan(keys.undo_log(run.id))",
             "[row for row in txn.view.scan(keys.undo_log(run.id)) "
             "if decode(UndoEntry, row[1]).seq > since][::-1]"),
    Mutation(11, "Undoing passes a point of no return", "nodes.control.saga:Saga.update",
             "context.undo.point_of_no_return(scope)", "0"),
    Mutation(11, "A saga that is stopped undoes nothing", "nodes.control.saga:Saga.halt",
             "self.context.subtrees.unwind(self)", "pass"),
    Mutation(11, "A failed undo is not escalated", "kernel.calls.lifecycle:refuse",
             "if call.undoes:", "if False:"),
    Mutation(11, "A successor does not wait for the undoing", "kernel.flow.gate:_held_by_its_run",
             "if not is_concurrent(fork.node):", "if False:"),
    Mutation(11, "Stopping leaves an unsent call queued", "kernel.calls.lifecycle:withdraw",
             "drop(txn, call)", "pass"),
    Mutation(11, "A run ends with calls unsettled", "kernel.flow.runs:tick",
             "not (run.calls or run.unwinding)", "not run.unwinding"),
    Mutation(11, "A suspended run goes on sending", "kernel.flow.gate:_judge",
             "if run.suspended_by is not None:", "if False:"),

    Mutation(12, "A call is judged before a slot is free", "kernel.step:_advance",
             "_dispatch(txn, lane, event.slots[lane],", "_dispatch(txn, lane, 64,"),
    Mutation(12, "Authority is not checked", "kernel.flow.gate:_authority",
             "in site.authorities:", "in ():"),
    Mutation(12, "A resend ignores closed scopes", "kernel.flow.gate:_judge",
             "contract.closed_for(run, call)",
             "[] if call.sends else contract.closed_for(run, call)"),
    Mutation(12, "Rules are not asked again after an approval", "kernel.flow.gate:_broken_rules",
             "in contract.rules.items():",
             "in () if call.approved_as else contract.rules.items():"),


    Mutation(14, "A grant's predicate is ignored", "kernel.flow.gate:_outside_the_grant",
             "if truth(contract.grant(given), world, arguments):", "if True:"),
    Mutation(14, "A grant overrides the node's approval", "kernel.flow.gate:_judge",
             "if site.approval and not call.undoes else",
             "if site.approval and not call.undoes and not contract.tool.grant else"),

    Mutation(15, "Anyone may approve", "kernel.safety.roles:holds",
             "person in record.holders", "True"),
    Mutation(15, "Someone who has lost the role may approve", "kernel.safety.roles:holds",
             "in record.holders", "in [*record.holders, *record.declared]"),
    Mutation(15, "An approval never lapses", "kernel.flow.gate:_authorised",
             "txn.now >= until", "False"),

    Mutation(16, "Reflexes are reviewed only at the gate's step",
             "kernel.flow.routing:_change_world",
             "reflexes.review(txn, given.record)", "txn.meta.review_due = txn.now"),
    Mutation(16, "A new onset key starts no response", "kernel.flow.reflexes:_review",
             "(holds and onset_key != record.onset_key)", "False"),
    Mutation(16, "A response waits for an ordinary slot",
             "kernel.ticking.run_calls:RunCalls._propose", '"reflex" if run.is_response else ', ""),
    Mutation(16, "`Subsume` does not hold the planner's calls",
             "nodes.assurance.subsume:Subsume.update",
             "self.context.subtrees.suspend(self.planner)", "pass"),

    Mutation(17, "Stale input goes unnoticed", "nodes.assurance.fresh:Fresh.check",
             "self._within + 1", "2 * self._within"),
    Mutation(17, "Monitors do not judge a proposal", "nodes.assurance.simplex:Simplex.judge",
             "for monitor in self.monitors:", "for monitor in ():"),
    Mutation(17, "The look-ahead leaves out the input's age",
             "nodes.assurance.look_ahead:LookAhead.judge",
             "max(duty.context.instant - to_instant(measured), 0) + ", ""),
    Mutation(17, "A missed deadline goes unnoticed", "nodes.assurance.timely:Timely.check",
             "duty.last_active + self._within", "duty.last_active + 2 * self._within"),
    Mutation(17, "The advanced side goes on after a switch",
             "nodes.assurance.simplex:Simplex._leave_advanced",
             "if self.advanced.status is RUNNING:", "if False:"),
]

KEYS = [
    Mutation(1, "A signal's id is not remembered", "kernel.flow.intake:receive",
             "txn.view.get(seen) is not None", "False"),
    Mutation(1, "A prune forgets a run's key", "kernel.flow.pruning:_weigh_run",
             "pruning.runs += 1",
             "pruning.runs += 1; txn.view.delete(keys.run_with_key(run.tree, run.key or ''))"),
    Mutation(6, "An error shows a secret", "model.errors:describe",
             "cleared(message_of(error), error)", "message_of(error)"),
    Mutation(6, "A secret in a misspelt field is recorded", "kernel.work.recording:_masked",
             "signal_buffer.form_of(routes[kind].signal) if kind in routes else NOTHING",
             "ANYTHING"),
    Mutation(6, "The world's validators are not run", "kernel.state.world:World.changes",
             "if self.schema.validators.exist:", "if False:"),
    Mutation(9, "A stock `Parallel` runs its race again", "kernel.build.adapters:RaceAdapter._tick",
             "still_in if is_decided else node.children", "node.children"),
    Mutation(21, "A prune drops a run that ended since", "kernel.flow.pruning:_weigh_run",
             " and run.ended_at < pruning.before", ""),
    Mutation(21, "A retention keeps only half its time", "kernel.flow.retention:begin_if_due",
             'record.terms["keep"]', 'record.terms["keep"] // 2'),
    Mutation(21, "A retention drops the runs of an incident", "kernel.flow.pruning:_is_evidence",
             "in retention.incidents(txn)", "in ()"),
]

ORDER = [
    Mutation(2, "Two senders' clocks are taken to agree", "kernel.flow.ordering:_skew",
             "0 if one.clock == other.clock else SKEW", "0"),
    Mutation(2, "A breach is dropped though its clock may be slow",
             "kernel.flow.ordering:_is_surely_older", "new.time + _skew(new, old)", "new.time"),
    Mutation(2, "An all-clear from a clock far ahead lifts a breach",
             "kernel.flow.ordering:_is_surely_newer", "_lead(new) <= _lead(old) + SKEW", "True"),
    Mutation(2, "A far-future all-clear outranks a later breach",
             "kernel.flow.ordering:_is_surely_older",
             "_lead(old) <= VISIBLY_AHEAD and latest < _dated(old)", "latest < (old.time, 0)"),
    Mutation(2, "There is no way out of a far-future breach",
             "kernel.flow.ordering:_is_surely_newer", "has_come_later or ", ""),
    Mutation(2, "A signal with no time is dated when it is read", "kernel.flow.intake:receive",
             "min(received.at, txn.now)", "txn.now"),
    Mutation(2, "An order is not kept", "kernel.flow.ordering:objection",
             "if is_older or", "if False or"),
    Mutation(2, "The inbox does not say when a signal came", "drivers.store.inbox:Inbox.signals",
             "at=self._dated", "at=None"),
    Mutation(16, "Calls do not wait for a posted breach", "kernel.flow.holdback:Holdback.advanced",
             "if not unread:", "if True:"),
    Mutation(16, "Noted calls go before the breach is read",
             "kernel.flow.holdback:Holdback.advanced", "[] if is_waiting else ", ""),
    Mutation(16, "A round does not ask what is unread", "kernel.round:Round.next_step",
             "free, unread())", "free, {})"),
]

SAGAS = [
    Mutation(9, "`Retry` reopens a call that is done", "nodes.control.retry:Retry.update",
             "context.subtrees.reopen(self.child)",
             "context.subtrees.renew(self.child); "
             "[setattr(call, 'reopened', True) for node in self.child.iterate() "
             "if getattr(node, 'tool', None) and (call := context.calls.record_of(node))]"),
    Mutation(9, "`Retry` skips a call that was undone", "nodes.control.saga:Saga.reopen",
             "rewind(self.child, undone)", "rewind(self.child, [])"),
    Mutation(12, "An undo waits at a closed scope", "kernel.build.contracts:Contract.closed_for",
             "run.is_response or call.undoes", "run.is_response"),
    Mutation(12, "An undo passes a strict reflex", "kernel.build.contracts:Contract.closed_for",
             "if reflexes[n].strict", "if False"),
    Mutation(9, "A kept turn is not told of its undone calls",
             "kernel.ticking.run_undo:RunUndo.newest", "if run.keeps_turns:", "if False:"),
    Mutation(9, "A turn that is taken again is not rewound",
             "kernel.ticking.run_subtrees:RunSubtrees._take_again",
             "self.rewind(body, undone)", "pass"),
    Mutation(9, "A loop does not go back to its first turn", "nodes.control.loop:Loop.rewind",
             "self.Memory(size=", "self.Memory(turn=memory.turn, size="),
]

APPROVALS = [
    Mutation(14, "A node's approval replaces its tool's", "kernel.flow.gate:_authorised",
             "(contract.tool.approval or not needed)", "not needed"),
    Mutation(14, "A tool's approval replaces its node's", "kernel.flow.gate:_authorised",
             "added_to(needed)", "added_to([])"),
    Mutation(15, "An approval serves the node's next call too",
             "kernel.ticking.run_calls:RunCalls._propose",
             "txn.add(keys.call(run.id, call_id), call)",
             "old = txn.load(CallRecord, keys.call(run.id, call_id)) or call; "
             "call.approved_as, call.approved_until = old.approved_as, old.approved_until; "
             "txn.add(keys.call(run.id, call_id), call)"),
    Mutation(15, "An answer counts after its deadline", "commands.answer:_objection",
             "given_at >= request.expires", "False"),
    Mutation(15, "One person serves where two are asked for", "kernel.calls.approvals:_note_a_yes",
             "others = [yes for yes in call.yeses if (yes.role, yes.by) != (request.role, by)]",
             "others = [Yes(request.role, 'x', held, request.expires)]; is_the_last = True; "
             "request.people = 1"),
    Mutation(15, "A yes outlives an edit", "kernel.calls.approvals:edit",
             "call.yeses, call.also_approved, call.approved_as, call.approved_until =", "_ ="),
    Mutation(15, "A granted edit needs no second person", "kernel.flow.gate:_authorised",
             "call.edited_by and call.lacks_a_grant", "False"),
    Mutation(15, "Whoever asked may approve", "commands.answer:_objection",
             "is_among(event.by, request.asked_by)", "False"),
    Mutation(15, "A request passes on at once", "kernel.calls.approvals:ask",
             "txn.now + approval.passing", "txn.now"),
    Mutation(15, "A node allows an edit that its tool does not",
             "model.authority:Approval._joined_with",
             "[name for name in self.editable if name in other.editable]", "other.editable"),
    Mutation(18, "An agent may ask again what was rejected", "kernel.calls.rejections:objection",
             "if not (listed and", "if not (False and"),
]

DOUBTS = [
    Mutation(13, "A few unsettled calls stop all the rest",
             "kernel.safety.prediction:_Crowd.subsets",
             "return self._unsettled.subsets(reads, named)", "raise Crowded"),
    Mutation(13, "Capacity is freed before the call is done",
             "kernel.safety.prediction:Prediction.scenarios",
             "untried = [self._crowd(frozenset()).scenario(())]",
             "lists = frozenset({*self.txn.program.footprints, predicted._ANY_FIELD})\n"
             "        crowd = self._crowd(lists)\n"
             "        yield crowd.scenario(tuple(range(len(crowd.others))))\n"
             "        untried = []"),
    Mutation(13, "An unsettled call is not listed", "kernel.safety.predicted:add",
             "txn.view.put(_listing(txn, record.tool, call.predicted), call.predicted)", "pass"),
    Mutation(13, "A settled call stays listed", "kernel.safety.predicted:forget",
             "if record := read(", "return\n    if record := read("),
    Mutation(13, "No list bears on a field that its tool uses",
             "kernel.safety.predicted:lists_bearing_on",
             "present.items() if used & reached", "present.items() if not used & reached"),
    Mutation(13, "A deploy empties the lists of unsettled calls", "kernel.safety.predicted:adopt",
             "in list(txn.view.scan(keys.PREDICTED)):", "in ():"),
]

BUDGETS = [
    Mutation(13, "The unit's time jumps with the machine's clock",
             "drivers.store.clock:SteadyClock.now",
             "min(wall - steady, most)", "wall - steady"),
    Mutation(13, "A budget counts the unit's leap to a clock that was set",
             "kernel.work.transaction:Transaction.elapsed", " - self.meta.skipped", ""),
    Mutation(13, "A restart forgets that the clock had jumped", "drivers.store.clock:unit_time",
             "wall - jump.lead", "wall"),
    Mutation(13, "Time spent down is not counted", "drivers.store.clock:SteadyClock.__init__",
             "unit_time(db, wall // 1000)", "(tables_of(db).meta().now or wall // 1000)"),
    Mutation(13, "A budget ignores calls in flight", "kernel.safety.budgets:objection",
             "_EXACT.subtract(record.pending, own)", "0"),
    Mutation(13, "A resend is counted twice", "kernel.safety.budgets:objection",
             "_EXACT.subtract(record.pending, own)", "record.pending"),
    Mutation(13, "A call in doubt is no longer counted", "kernel.calls.lifecycle:give_up",
             "call.reason = reason", "call.reason = reason; uncount(txn, call)"),
]

RESTORES = [
    Mutation(13, "A call that a restore had lost spends nothing",
             "kernel.calls.restores:presume_sent", "budgets.hold(txn, call, spends)", "pass"),
    Mutation(21, "A restore holds nothing", "kernel.calls.restores:holds",
             "restore is not None and", "False and"),
    Mutation(21, "A backup does not know that it is one", "drivers.store.backup:stamp",
             "tables.put(keys.BACKUP, origin := str(taken))", "origin = str(taken)"),
    Mutation(21, "A store that has lost commits is opened", "drivers.store.damage:_fault",
             "if now.is_backup:", "if True:"),
    Mutation(21, "An emptied store passes for new", "drivers.store.damage:_loss",
             "if not (is_used or", "if True or not (is_used or"),
    Mutation(21, "A restart ends a restore's hold", "kernel.deploy.startup:start",
             "    adopt(txn)", "    adopt(txn); meta.restore = None"),
    Mutation(21, "A restore holds reads and responses too", "kernel.flow.gate:_restored",
             'call.lane != "ordinary" or contract.tool.effect == "none"', "False"),
    Mutation(21, "A released run does not ask `reconcile`",
             "kernel.calls.restores:may_have_been_made",
             "int(run.id[1:]) <= restore.last_run", "False"),
]

DEPLOYS = [
    Mutation(3, "The version leaves out the unit's settings",
             "kernel.build.program:Program._digest",
             "json.dumps(described)", "json.dumps(self.outline)"),
    Mutation(13, "A renamed budget starts empty", "kernel.deploy.succession:_budgets",
             "    moves: Moves = []", "    moves, names = [], dict.fromkeys(names)"),
    Mutation(21, "A deploy may drop a tree's keys", "kernel.deploy.protections:_trees",
             "if not (run_ids :=", "if name not in new.keys or not (run_ids :="),
    Mutation(21, "A deploy may change a tree's key", "kernel.deploy.protections:_trees",
             "elif trigger and (", "elif False and ("),
    Mutation(21, "A deploy may drop a budget",
             "kernel.deploy.protections:losses", "_budgets, ", ""),
    Mutation(21, "A deploy may let a tool off its budget", "kernel.deploy.protections:_budgets",
             "elif is_in_use and left:", "elif False:"),
    Mutation(21, "A deploy may drop an order", "kernel.deploy.protections:losses", "_orders, ", ""),
    Mutation(21, "A deploy may drop a property's history", "kernel.deploy.protections:losses",
             "_properties, ", ""),
    Mutation(21, "A deploy may release a switch",
             "kernel.deploy.protections:losses", "_switches, ", ""),
    Mutation(21, "A deploy may drop a reflex that holds", "kernel.deploy.protections:_reflexes",
             "yield Loss(subject, what, _newcomers(txn.program.reflexes, stored))", "pass"),
    Mutation(21, "A deploy may change a reflex's onset", "kernel.deploy.protections:_reflexes",
             "not in (None, stored[name].onset_key)", "in ()"),
    Mutation(21, "A deploy may open a closed scope", "kernel.deploy.protections:_opened",
             "in was.items():", "in ():"),
    Mutation(21, "A deploy may drop a field of the world", "kernel.deploy.stored_world:_check",
             "if not (was.is_idle or", "if not (True or"),
    Mutation(21, "A deploy may drop a field a level down", "kernel.deploy.stored_world:_check",
             'fields.lost(codec, txn.view.get(key) or "null", path)', "()"),
    Mutation(21, "A run goes on though its state has lost a field",
             "kernel.upgrade.fit:_unreadable",
             "fields.lost(tree.state, run.state) if tree.state else ()", "()"),
    Mutation(21, "Runs do not follow a rename", "kernel.deploy.startup:_adopt_definition",
             "if has_renamed:", "if False:"),
]

DEATHS = [
    Mutation(16, "A loop's calls keep their run's place in the queue",
             "kernel.calls.lifecycle:enqueue", "call.queues_as or run.id", "run.id"),
    Mutation(16, "A tool that kills the process is never set aside", "kernel.safety.deaths:count",
             "deaths.count == MOST_IN_A_ROW", "False"),
    Mutation(16, "A tool is set aside at the fourth death", "kernel.safety.deaths:count",
             "deaths.count == MOST_IN_A_ROW", "deaths.count == 4"),
    Mutation(16, "Deaths count though an attempt ended between", "kernel.calls.attempts:ended",
             "txn.meta.deaths.pop(call.tool, None)", "pass"),
    Mutation(16, "An answer from `reconcile` clears a tool", "kernel.calls.attempts:ended",
             'elif call.attempt_kind == "call":', "else:"),
    Mutation(16, "A stop on purpose counts as a death", "kernel.calls.attempts:lost_in_a_crash",
             " or txn.meta.has_stopped", ""),
    Mutation(16, "A response or a brake is set aside too", "kernel.flow.gate:_set_aside",
             'call.lane == "ordinary" and ', ""),
]

SWITCHES = [
    Mutation(17, "A standing run's switch ends with it", "kernel.flow.runs:_end",
             "and tree.is_standing:", "and False:"),
    Mutation(17, "A dwell counts time before the switch", "kernel.safety.switches:release_if_due",
             "max(dwell.since, switch.engaged_at)", "max(dwell.since, switch.engaged_at - 10**6)"),
    Mutation(17, "Anyone may re-arm", "commands.rearm:RearmAsked._release",
             "not roles.holds(txn, self.by, rule.role)", "False"),
    Mutation(17, "A dwell counts time spent down", "kernel.deploy.startup:start",
             "if event.was_down:", "if False:"),
    Mutation(17, "A dwell counts a stall", "kernel.step:_has_stalled",
             "due is not None and", "False and"),
    Mutation(17, "The next standing run does not inherit the switch", "kernel.flow.standing:stand",
             "switches.engaged_in(txn, last) if last else {}", "{}"),
    Mutation(17, "A retry after a hand-over needs nobody's word",
             "nodes.assurance.simplex:Simplex._follow_a_retry",
             "if not retried.not_acted:", "if False:"),
    Mutation(17, "A question to a person is no hand-over",
             "nodes.assurance.simplex:Simplex._follow_a_retry", " or has_asked", ""),
    Mutation(17, "A retry hands the job over again",
             "nodes.assurance.simplex:Simplex._follow_a_retry",
             "memory.has_handed_over = self._is_one_job", "pass"),
    Mutation(17, "A retry tries a fallback that never landed",
             "nodes.assurance.simplex:Simplex._follow_a_retry",
             "is_over or not stands or", "is_over or"),
]

REASONERS = [
    Mutation(18, "An agent may repeat an irreversible call", "kernel.calls.repeats:Repeats.admit",
             "None if is_a_brake else", "None if True else"),
    Mutation(18, "Repeats are refused though the tool means them",
             "kernel.build.tree:Tree.__init__", " and not tool.repeats", ""),
    Mutation(18, "An agent may call a tool that is not listed",
             "nodes.agents.toolbox:Toolbox.authority", "tools=[*self.tools.values(), *more], ", ""),
    Mutation(18, "A reply outside the contract is taken", "kernel.calls.reasoner_calls:take_reply",
             "if not objection:", "if True:"),
    Mutation(18, "Only replies count as turns", "kernel.safety.allowances:count_attempt",
             "bool(tool.prompt)", "bool(tool.prompt) and not call.excused"),
    Mutation(18, "A task does not wait for those before it", "nodes.agents.tasks:Tasks._is_ready",
             " and all(each.has_succeeded for each in earlier)", ""),
]

LOOPS = [
    Mutation(10, "A call that has waited outlives the next beat",
             "nodes.control.every:Every._drop_if_stale",
             "and self._has_a_newer_beat()", "and False"),
    Mutation(10, "A closed scope is no wait", "kernel.flow.dispatch:take_to_the_gate",
             "lifecycle.note_a_wait(txn, call)", "pass"),
    Mutation(10, "A restart or a suspension is no wait", "nodes.control.every:Every._drop_if_stale",
             "if self.memory.was_interrupted:", "if False:"),
    Mutation(10, "A call that is stopped at its deadline is still resent",
             "kernel.ticking.run_calls:RunCalls.conclude", "if call := self.record_of(site.node):",
             "call = self.record_of(site.node)\n"
             "        if call and not (call.turn_of and call.phase == 'sent'):"),
    Mutation(10, "A perishable call is left in doubt", "kernel.calls.lifecycle:give_up",
             "if call.turn_of:", "if False:"),
    Mutation(10, "A call that never waited is dropped",
             "kernel.ticking.perishing:join_the_turn",
             "call.generation > 0", "True"),
    Mutation(10, "A call is dropped though nothing newer has come",
             "nodes.control.every:Every._drop_if_stale", " and self._has_a_newer_beat()", ""),
    Mutation(10, "A drop does not say that the call may have happened",
             "kernel.calls.lifecycle:drop",
             "for_good, call.doubt)", "for_good, False)"),
    Mutation(10, "The next turn ignores `Retry-After`", "kernel.calls.attempts:ended",
             "if call.turn_of and event.retry_after:", "if False:"),
    Mutation(10, "A dropped call's record goes with its turn",
             "kernel.ticking.run_calls:RunCalls.forget",
             'if call.was_doubted and call.effect != "none":', "if False:"),
    Mutation(10, "No loop commands again after a late landing",
             "nodes.control.every:Every._catch_up",
             "memory.retake_at = context.instant", "pass"),
    Mutation(10, "A late landing that no loop mends is not escalated",
             "kernel.calls.overtaking:escalate", "if reason:", "if False:"),
    Mutation(10, "A call with an undo perishes", "model.tool:Tool.is_costly",
             "self.undo or self.spends", "self.spends"),
    Mutation(10, "A turn that has paid may be lost",
             "kernel.ticking.perishing:is_committed",
             "body.may_commit and", "False and"),
    Mutation(17, "Doubt does not select an immediate fallback",
             "nodes.assurance.simplex:Simplex._run_advanced",
             "if self.immediate and (doubted", "if False and (doubted"),
    Mutation(17, "A refusal ends a fallback's loop", "nodes.control.every:Every._is_only_lost",
             "self.is_a_last_resort and", "False and"),
    Mutation(17, "A released switch is not listed", "kernel.ticking.run_watch:RunWatch.follow",
             "is_followed = why is not None and", "is_followed = False and"),
    Mutation(9, "A switch ends a turn that has paid", "nodes.control.every:Every.halt",
             "if may_go_on:", "if False:"),
]

REACTIONS = [
    Mutation(7, "A subtree has the state around it", "kernel.ticking.scopes:Scopes.inside",
             ", host.own_state.of(record, scope.own_state)", ""),
    Mutation(7, "Subtrees side by side share a state", "kernel.ticking.scopes:Scopes._of",
             "stash_key(layout.run, scope, _VALUES)",
             "stash_key(layout.run, layout.tree.root, _VALUES)"),
    Mutation(7, "A subtree gives nothing out", "kernel.ticking.scopes:Scopes.give_outputs",
             "host.store_all(values)", "pass"),
    Mutation(9, "Nothing reacts when its condition lapses",
             "kernel.ticking.reacting:after_choosing",
             "= node.status is SUCCESS or", "="),
    Mutation(9, "Nothing reacts when its own guard has failed",
             "kernel.ticking.reacting:after_choosing",
             "has_turned = top.node.status is FAILURE and", "has_turned = False and"),
    Mutation(9, "A payment reacts", "kernel.build.alternatives:_may_call_again",
             "return site.may_repeat or", "return True or"),
    Mutation(9, "A step beside a payment does not react",
             "kernel.build.alternatives:_parts_beneath",
             "or _acts(child)", "or any(each.may_repeat for each in child.each())"),
    Mutation(9, "A call that reacts keeps its key", "kernel.ticking.activation:_id",
             "if run.reactivated:", "if False:"),
    Mutation(9, "An overruled command is not resent", "kernel.ticking.overruling:after_stepping",
             "run.alternatives[command.step.path] = True", "pass"),
    Mutation(9, "A wrapper keeps its success", "sdk.node:Node._take_a_tick",
             "self.site.is_reactive and", "False and"),
]

JOBS = [
    Mutation(11, "A job that is stopped is not cancelled",
             "nodes.leaves.wait_for_job:WaitForJob.halt",
             "if job.has_begun or job.is_starting:", "if False:"),
    Mutation(11, "A job whose start is in flight is not cancelled",
             "nodes.leaves.wait_for_job:WaitForJob.halt", " or job.is_starting", ""),
    Mutation(11, "A successor waits only for the cancel's answer",
             "nodes.leaves.job_parts:JobCancel._cancel",
             "if not context.clock.reached(memory.due):",
             "if call.status is SUCCESS:\n            return SUCCESS\n"
             "        if not context.clock.reached(memory.due):"),
    Mutation(9, "`Retry` leaves a failed job as it is",
             "nodes.leaves.wait_for_job:WaitForJob.reopen",
             "if self._ending == FAILED:", "if False:"),
    Mutation(9, "An update carries the first goal", "nodes.leaves.job_parts:JobUpdate.prepare",
             "self._given, self._job.goal)", "self._given, self._job.first_goal)"),
]

REPAIRS = [
    Mutation(17, "An offer meets no monitor", "kernel.flow.gate:_judge",
             "if site.judges and", "if site.judges and not call.offered_by and"),
    Mutation(17, "An offer meets no rule", "kernel.flow.gate:_judge",
             "if broken := next(", "if broken := not call.offered_by and next("),
    Mutation(17, "An offer needs no approval", "kernel.flow.gate:_judge",
             "if site.approval and", "if site.approval and not call.offered_by and"),
    Mutation(17, "A monitor repairs its own offer", "kernel.safety.proposal:Proposal.offer",
             "by in earlier or", "earlier.count(by) > 1 or"),
    Mutation(17, "A resend that may have happened is repaired",
             "kernel.safety.proposal:Proposal.offer",
             " or (call.doubt and not call.turn_of)", ""),
    Mutation(17, "An offer is not the nearest",
             "nodes.assurance.look_ahead:LookAhead._safe_instead",
             "nearest_safe(self._tool, command, whole(refuge), is_safe)", "whole(refuge)"),
    Mutation(17, "A refused offer selects no fallback", "kernel.flow.gate:judge",
             "if call.offered_by and", "if False and"),
]

GATEWAYS = [
    Mutation(18, "A repeat of a call that is done is made anew",
             "kernel.calls.tickets:_may_be_joined", "return _is_final(tool) or", "return"),
    Mutation(18, "A repeat of a call in hand is made anew", "kernel.calls.tickets:_may_be_joined",
             "        return True", "        return False"),
    Mutation(18, "Another caller joins", "kernel.calls.tickets:_index", " {by}", ""),
    Mutation(18, "A repeat joins only in its own session", "kernel.calls.tickets:_earlier",
             '"" if is_the_callers else run.id', "run.id"),
    Mutation(18, "A session with another state sees the result", "kernel.calls.tickets:join",
             "earlier.standing == _standing(run)", "True"),
    Mutation(18, "A session with another state makes the call again", "kernel.calls.tickets:join",
             'if call.phase != "refused":', "if False:"),
    Mutation(18, "A repeat joins for ever", "kernel.calls.tickets:_may_be_joined",
             "if txn.now >= until:", "if False:"),
    Mutation(18, "A finished read is joined", "kernel.calls.tickets:_may_be_joined",
             "= ticket.is_owed and", "="),
    Mutation(18, "A reversible call is joined from another session",
             "kernel.calls.tickets:_earlier", "_is_final(tool) and txn", "txn"),
    Mutation(18, "An outcome that its caller has had is still owed", "kernel.calls.tickets:collect",
             "first.is_owed = False", "pass"),
    Mutation(18, "A caller that dies is owed nothing", "kernel.calls.tickets:admit",
             "ticket.is_owed |= ticket.will_collect", "pass"),
    Mutation(18, "A later write outdates no harmless write", "kernel.calls.tickets:_may_be_joined",
             "= tool.is_harmless_to_repeat and", "= False and"),
    Mutation(18, "A later write outdates any write", "kernel.calls.tickets:_may_be_joined",
             "= tool.is_harmless_to_repeat and", "="),
    Mutation(18, "A call that its caller has undone is still owed",
             "kernel.calls.tickets:_may_be_joined", " or _is_taken_back(txn, ticket, call)", ""),
    Mutation(18, "A write outdates a read only once it has landed",
             "kernel.calls.tickets:_may_be_joined", "max(session.last_effect,", "max(0,"),
    Mutation(18, "A write that was asked for first outdates no read",
             "kernel.calls.tickets:_may_be_joined", "session.last_landed)", "0)"),
    Mutation(18, "A read is owed for as long as a write", "kernel.calls.tickets:_may_be_joined",
             "until - ticket.joins_for + A_READ_IS_OWED_FOR", "until"),
    Mutation(18, "The next session is not told of an undo", "kernel.calls.tickets:hand_on_the_news",
             "if session is None or", "if True or"),
    Mutation(18, "News that nobody was told ends with its session",
             "kernel.calls.tickets:hand_on_the_news", "session.told_at is None", "False"),
    Mutation(18, "News of an undo is told again to the next session",
             "kernel.calls.tickets:hand_on_the_news", " if it.settled > session.told_until", ""),
    Mutation(18, "A session that goes on is not told of an undo",
             "nodes.agents.gateway:Gateway.rewind", "was_rewound = True", "was_rewound = False"),
    Mutation(18, "News of an undo refuses each write once, however late",
             "kernel.ticking.run_session:RunSession._tells_the_news",
             " or txn.now >= record.told_at + ASKED_TOGETHER", ""),
    Mutation(18, "A cancel withdraws nothing", "kernel.calls.tickets:_is_unsent",
             "if call.settled or", "if True or"),
    Mutation(18, "A caller that only stops waiting withdraws its call",
             "kernel.calls.tickets:leave", "elif withdraws and call", "elif call"),
    Mutation(18, "A prune drops a call that may be joined", "kernel.flow.pruning:_weigh_run",
             " or txn.now < (run.joinable_until or 0)", ""),
    Mutation(18, "A caller sets a bound argument",
             "nodes.agents.bound_arguments:BoundArguments.added_to",
             'return Misfit(f"\'{key}\' is set for you', 'return JsonText(written)  # '),
    Mutation(17, "A caller that was stopped opens a new session at once",
             "commands.sessions:_barred_until", "(was_stopped and", "(False and"),
    Mutation(12, "A rule reads another run's state", "kernel.safety.calling_run:CallingRun.state",
             "codec.load(self._txn.run(self._id).state)",
             "codec.load(self._txn.run(f'r{self._txn.meta.runs}').state)"),
]

CHATS = [
    Mutation(15, "A yes that came before the question confirms",
             "nodes.agents.interjections:Interjections._note",
             "if wanted and is_asked and is_a_reply:", "if wanted:"),
    Mutation(15, "A yes that was written before the question confirms",
             "nodes.agents.interjections:Interjections._note",
             " and said.instant >= memory.asked_when", ""),
    Mutation(15, "Any reply confirms", "nodes.agents.interjections:Interjections._note",
             "if is_a_yes:", "if True:"),
    Mutation(18, "A message that comes amid a turn's calls is lost",
             "nodes.agents.interjections:Interjections._note",
             "self._put_aside(said.message)", "pass"),
    Mutation(18, "A new message interrupts nothing", "nodes.agents.chat:Chat._carry_out",
             "memory.has_news and", "False and"),
    Mutation(18, "A request that is turned away is not tried with less",
             "nodes.agents.chat:Chat._try_with_less", " or self.withheld:", ":"),
    Mutation(18, "A lone refusal is enough to leave a part out",
             "nodes.agents.chat:Chat._try_with_less", "2 if call.rejections else 1", "2"),
    Mutation(18, "An effect goes out though the latest was left out",
             "nodes.agents.chat:Chat._carry_out", " or memory.is_blind", ""),
    Mutation(18, "A request is tried again with nothing left out",
             "kernel.state.transcript:rows_before", "call.withheld", "None"),
    Mutation(18, "A part is left out though no request has got through without it",
             "nodes.agents.chat:Chat._try_with_less", "self.context.subtrees.forget(self._turn)",
             "self.context.subtrees.forget(self._turn); self.transcript.withhold(self.withheld)"),
    Mutation(18, "Words are not sent again after an outage",
             "nodes.agents.chat:Chat._after_a_failed_delivery", "< MOST_RESENDS", "< 0"),
    Mutation(18, "Words are sent again at once", "nodes.agents.chat:Chat._after_a_failed_delivery",
             "FIRST_RESEND * 4**memory.resends", "FIRST_RESEND / 15"),
    Mutation(18, "Words are sent again after the user has written",
             "nodes.agents.chat:Chat._listen",
             "if self._hear():", "if memory.resend_at is None and self._hear():"),
    Mutation(18, "A history is never compacted", "nodes.agents.compaction:Compaction.make_room",
             "is_long = transcript.size()", "is_long = 0 * transcript.size()"),
    Mutation(18, "A compaction drops what it has not summarised",
             "nodes.agents.compaction:Compaction.update", "self.memory.rows", "1"),
    Mutation(18, "Calls with an effect go side by side", "nodes.agents.agent:Agent._next_reads",
             ' or tool.effect != "none"', ""),
    Mutation(18, "Reads go one at a time", "nodes.agents.agent:Agent._carry_out",
             "self._next_reads()) > 1", "self._next_reads()) > 99"),
    Mutation(18, "An allowance does not limit cost", "kernel.safety.allowances:objection",
             '("turns", "tokens", "cost")', '("turns", "tokens")'),
    Mutation(13, "A request spends nothing", "kernel.safety.budgets:charge",
             "if cost:", "if False:"),
    Mutation(13, "A request whose outcome is unknown is free", "kernel.calls.attempts:_unknown",
             'reasoner_calls.pay_for(txn, call, f"{call.key}.{call.sends}.lost", None)', "pass"),
    Mutation(13, "A request goes out with less left than its declared most",
             "kernel.safety.budgets:is_used_up", "most or _A_TRIFLE", "_A_TRIFLE"),
    Mutation(13, "A request holds less than its declared most", "kernel.safety.budgets:estimate",
             " if most is None else most", ""),
    Mutation(13, "A guess counts as a known cost", "kernel.safety.budgets:charge_a_guess",
             "_spend(txn, budget.name, amount,", "charge(txn, budget, prompt, amount,"),
    Mutation(13, "One cheap request lowers the estimate", "kernel.safety.budgets:charge",
             "max(cost, faded)", "cost"),
    Mutation(13, "Requests in flight count for nothing", "kernel.safety.budgets:estimate",
             "if record.pending and", "if False and"),
]

LETTERS = [
    Mutation(1, "A signal that a run has not taken is lost as it ends",
             "kernel.step:_follow_through", "if run.letters and run.ended:", "if False:"),
    Mutation(1, "The next run does not inherit the later signals", "kernel.flow.routing:_succeed",
             "= letters, txn.cause or 0", '= "", 0'),
    Mutation(1, "A signal that was taken starts the next run too",
             "kernel.ticking.run_signals:take", "if is_its_trigger:", "if False:"),
]
# fmt: on

_BY_THEME = {
    "switches": SWITCHES, "doubts": DOUBTS, "calls": CALLS, "keys": KEYS, "order": ORDER,
    "budgets": BUDGETS, "restores": RESTORES, "deploys": DEPLOYS, "deaths": DEATHS,
    "reasoners": REASONERS, "approvals": APPROVALS, "sagas": SAGAS, "loops": LOOPS,
    "reactions": REACTIONS, "repairs": REPAIRS, "jobs": JOBS, "gateways": GATEWAYS,
    "chats": CHATS, "letters": LETTERS,
}  # fmt: skip
MUTATIONS = [each._replace(theme=theme) for theme, some in _BY_THEME.items() for each in some]
