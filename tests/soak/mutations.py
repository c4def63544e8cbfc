"""Ways to break each of laws 8 to 17 in the kernel, as edits of its source made in memory."""

import importlib
import inspect
from contextlib import contextmanager
from functools import reduce
from types import CodeType
from typing import NamedTuple


class Stale(Exception):
    """The kernel has changed, so the mutation must be written anew."""


class Mutation(NamedTuple):
    """In `function`, which is `module:name` under bt_exec, the text `old` becomes `new`."""

    law: int
    fault: str
    function: str
    old: str
    new: str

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


# The quick set tries the first of each law, so put there one that is soon caught.
# fmt: off
MUTATIONS = [
    Mutation(8, "A call goes out with no entry", "kernel.dispatch:send",
             'calls.note(txn, "call.sent",', '(lambda *_, **__: None)('),
    Mutation(8, "A call in flight is not stored as such", "kernel.dispatch:send",
             "keys.flying(call.run, call.id)", '""'),
    Mutation(8, "`verify` is skipped", "kernel.acceptance:objection_to",
             "if contract.verify is None:", "if True:"),
    Mutation(8, "A node succeeds once its call is sent", "nodes.act:Act.update",
             'call.phase == "done"', 'call.phase in ("sent", "done")'),
    Mutation(8, "A large result is kept inline", "kernel.artifacts:keep",
             "len(text) <= LARGEST_INLINE", "True"),

    Mutation(9, "Arguments are worked out on every tick", "kernel.run_calls:RunCalls.make",
             "call.wanted = True",
             "call.wanted = True; "
             "call.arguments = site.tool.arguments.dump(validated(site.tool, arguments()))"),
    Mutation(9, "The key leaves out the signal", "kernel.run_calls:activation_id",
             "run.origin, path", "path"),
    Mutation(9, "The key leaves out the loop's turn", "kernel.run_calls:activation_id",
             ", *turns)", ")"),
    Mutation(9, "`Retry` reopens a call that is done", "nodes.retry:Retry.update",
             "context.layout.reopen(self.child)",
             "context.layout.renew(self.child); "
             "[setattr(call, 'reopened', True) for node in self.child.iterate() "
             "if getattr(node, 'tool', None) and (call := context.calls.of(node))]"),
    Mutation(9, "`Retry` skips a call that was undone", "nodes.saga:Saga.reopen",
             "rewind(self.child, undone)", "rewind(self.child, [])"),

    Mutation(10, "A refusal settles an earlier unknown", "kernel.calls:refuse",
             "if call.doubt:", "call.doubt = False\n    if call.doubt:"),
    Mutation(10, "An unknown outcome counts as not done", "kernel.attempts:_unknown",
             'contract.tool.effect == "none" and ', ""),
    Mutation(10, "A resend outlives the key", "kernel.dispatch:_may_not_resend",
             "txn.now + tool.timeout_span", "txn.now"),
    Mutation(10, "Stopping drops a call in doubt", "kernel.calls:withdraw",
             'elif not (call.settled or call.doubt or call.phase == "sent"):',
             'elif call.phase in ("backoff", "held", "queued", "approval"):\n'
             "        call.doubt = False"),

    Mutation(11, "Undoing starts with calls in flight", "nodes.saga:Saga.update",
             "context.is_calm(self.child) and ", ""),
    Mutation(11, "The oldest call is undone first", "kernel.run_calls:RunCalls.undo_newest",
             "self._txn.view.scan(keys.trail(self._run.id))",
             "[row for row in self._txn.view.scan(keys.trail(self._run.id)) "
             "if decode(TrailRecord, row[1]).seq > since][::-1]"),
    Mutation(11, "Undoing passes a point of no return", "nodes.saga:Saga.update",
             "context.calls.point_of_no_return(scope)", "0"),
    Mutation(11, "A saga that is stopped undoes nothing", "nodes.saga:Saga.halt",
             "self.context.unwind(self)", "pass"),
    Mutation(11, "A failed undo is not escalated", "kernel.calls:refuse",
             "if call.undoes:", "if False:"),
    Mutation(11, "A successor does not wait for the undoing", "kernel.gate:_held_by_its_run",
             "if not is_concurrent(fork.node):", "if False:"),
    Mutation(11, "Stopping leaves an unsent call queued", "kernel.calls:withdraw",
             "drop(txn, call)", "pass"),
    Mutation(11, "A run ends with calls unsettled", "kernel.runs:tick",
             "not (run.calls or run.unwinding)", "not run.unwinding"),
    Mutation(11, "A suspended run goes on sending", "kernel.gate:judge",
             "if run.suspended_by is not None:", "if False:"),

    Mutation(12, "A call is judged before a slot is free", "kernel.step:_advance",
             "_dispatch(txn, lane, event.slots[lane])", "_dispatch(txn, lane, 64)"),
    Mutation(12, "Authority is not checked", "kernel.gate:_authority",
             "in site.authorities:", "in ():"),
    Mutation(12, "A resend ignores closed scopes", "kernel.gate:judge",
             "None if is_exempt else", "None if is_exempt or call.sends else"),
    Mutation(12, "An undo waits at a closed scope", "kernel.gate:judge",
             "run.is_response or bool(call.undoes)", "run.is_response"),
    Mutation(12, "Rules are not asked again after an approval", "kernel.gate:_broken_rules",
             "in contract.rules.items():",
             "in () if call.approved_as else contract.rules.items():"),

    Mutation(13, "A budget ignores calls in flight", "kernel.budgets:objection",
             "_EXACT.subtract(record.pending, own)", "0"),
    Mutation(13, "A call in doubt is no longer counted", "kernel.calls:_give_up",
             "call.reason = reason", "call.reason = reason; uncount(txn, call)"),
    Mutation(13, "A resend is counted twice", "kernel.budgets:objection",
             "_EXACT.subtract(record.pending, own)", "record.pending"),
    Mutation(13, "Capacity is freed before the call is done",
             "kernel.prediction:Prediction.scenarios",
             "(everyone, (), *_unions(groups))", "(everyone,)"),

    Mutation(14, "A grant's predicate is ignored", "kernel.gate:_granted",
             "if is_granted:", "if tool.grant:"),
    Mutation(14, "A grant overrides the node's approval", "kernel.gate:judge",
             "if site.approval and not call.undoes:",
             "if site.approval and not call.undoes and not contract.tool.grant:"),

    Mutation(15, "Anyone may approve", "kernel.requests:_objection",
             "not roles.holds(txn, event.by, request.role)", "False"),
    Mutation(15, "Someone who has lost the role may approve", "kernel.roles:holds",
             "in record.holders", "in [*record.holders, *record.declared]"),
    Mutation(15, "An answer counts after its deadline", "kernel.requests:_objection",
             "given_at >= request.expires", "False"),
    Mutation(15, "An approval never lapses", "kernel.gate:_approved",
             "txn.now >= call.approved_until", "False"),
    Mutation(15, "An approval serves the node's next call too",
             "kernel.run_calls:RunCalls._propose",
             "txn.add(keys.call(run.id, call_id), call)",
             "old = txn.load(CallRecord, keys.call(run.id, call_id)) or call; "
             "call.approved_as, call.approved_until = old.approved_as, old.approved_until; "
             "txn.add(keys.call(run.id, call_id), call)"),

    Mutation(16, "Reflexes are reviewed only at the gate's step", "kernel.routing:_change_world",
             "reflexes.review(txn, given.record)", "txn.meta.review_due = txn.now"),
    Mutation(16, "A new onset key starts no response", "kernel.reflexes:_review",
             "(holds and onset_key != record.onset_key)", "False"),
    Mutation(16, "A response waits for an ordinary slot", "kernel.run_calls:RunCalls._propose",
             '"reflex" if run.is_response else ', ""),
    Mutation(16, "`Subsume` does not hold the planner's calls", "assurance.subsume:Subsume.update",
             "self.context.suspend(self.planner)", "pass"),

    Mutation(17, "Stale input goes unnoticed", "assurance.fresh:Fresh.check",
             "self._within + 1", "2 * self._within"),
    Mutation(17, "Monitors do not judge a proposal", "assurance.simplex:Simplex.judge",
             "for monitor in self.monitors:", "for monitor in ():"),
    Mutation(17, "The look-ahead leaves out the input's age",
             "assurance.look_ahead:LookAhead.judge",
             "max(duty.context.after(0) - to_instant(measured), 0) + ", ""),
    Mutation(17, "A missed deadline goes unnoticed", "assurance.timely:Timely.check",
             "duty.last_active + self._within", "duty.last_active + 2 * self._within"),
    Mutation(17, "The advanced side goes on after a switch",
             "assurance.simplex:Simplex._leave_advanced",
             "if self.advanced.status is RUNNING:", "if False:"),
    Mutation(17, "A dwell counts time before the switch", "kernel.latches:release_if_due",
             "max(dwell.since, latch.engaged_at)", "max(dwell.since, latch.engaged_at - 10**6)"),
    Mutation(17, "Anyone may re-arm", "kernel.latches:rearm",
             "not roles.holds(txn, event.by, rule.role)", "False"),
]
# fmt: on
