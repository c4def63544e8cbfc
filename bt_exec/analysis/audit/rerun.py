"""One episode, as one run that no tree drives.

The gate judges each call, and the call then goes through the kernel's own life cycle to the end
that the recording gives it, whatever the gate said. So reducers, budgets, temporal properties and
reflexes all follow what really happened. No run is ticked, and every command is dropped.
"""

from bt_exec.analysis.audit.gaps import Gaps
from bt_exec.analysis.audit.recording import Recorded, as_json, stored
from bt_exec.analysis.audit.report import Audit, Judgement, Outcome, Problem
from bt_exec.drivers.inputs import received
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.calls.acceptance import objection_to
from bt_exec.kernel.deploy import startup
from bt_exec.kernel.flow import dispatch, gate, intake, reflexes, routing
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.records import CallRecord, RunRecord
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Started
from bt_exec.model.authority import THE_USER, Approval
from bt_exec.model.clock import to_instant
from bt_exec.model.errors import brief, describe
from bt_exec.model.exposure import hiding_secrets

RUN = "audit"
LONGEST_NAME = 80


class Rerun:
    def __init__(
        self, gaps: Gaps, first: View, start: int, name: str | int, line: int, found: Audit
    ) -> None:
        self._gaps, program = gaps, gaps.program
        self._program, self._state, self._now = program, State(first), start
        self._name, self._line, self._found = name, line, found
        txn = Transaction(program, self._state, start)
        startup.start(txn, Started(RUN))
        txn.add(keys.run(RUN), RunRecord(RUN, RUN, RUN, program.version, 0))
        txn.finish()

    @hiding_secrets
    def take(self, index: int, recorded: Recorded) -> None:
        self._index = index
        self._now = to_instant(recorded.time) if recorded.time else self._now
        txn = Transaction(self._program, self._state, self._now)
        txn.cause = txn.enter("audit.step", None, None, {})
        reflexes.review(txn)
        if recorded.signal is not None:
            intake.receive(txn, received({"id": f"{RUN}-{index}", **recorded.signal}, str))
            if txn.reply.reason in ("invalid", "unauthorised"):
                self._problem(f"its signal is {txn.reply.reason}: {txn.reply.detail}")
        elif (contract := self._program.contracts.get(recorded.tool)) is None:
            self._found.undeclared[brief(recorded.tool, LONGEST_NAME)] += 1
        else:
            self._found.unjudged.update(self._gaps.of(recorded.tool))
            if _is_guarded(contract) or self._is_heard(recorded.tool):
                self._call(txn, contract, recorded)
        while txn.outcomes:
            signal, txn.cause = txn.outcomes.popleft()
            routing.deliver(txn, signal)
        for entry in txn.entries:
            if entry.kind == "signal.kept":
                self._problem(f"the world does not show it, because {entry.data['error']}")
        txn.finish()

    def _call(self, txn: Transaction, contract: Contract, recorded: Recorded) -> None:
        tool, ending = contract.tool, recorded.ending
        call = CallRecord(RUN, f"call{self._index}", RUN, tool.name, "null", txn.meta.seq)
        txn.add(keys.call(RUN, call.id), call)
        try:
            call.arguments = stored(tool.arguments, recorded.arguments)
        except Exception as error:
            broken = [Refusal("schema", describe(error))]
            lifecycle.refuse(txn, call, broken[0])
            if ending == "done":
                misfit = f"its arguments do not fit {tool.name}: {broken[0].reason}"
                self._problem(f"the world does not show it, as {misfit}")
        else:
            allow, arguments = gate.Allow(), tool.arguments.load(call.arguments)
            objections = gate.objections(txn, call, arguments, allow)
            broken = [r for each in objections if (r := self._refusal(each, recorded))]
            lifecycle.move(txn, call, "queued")
            dispatch.send(txn, call, allow)
            ending = self._end(txn, call, recorded)
        if _is_guarded(contract):
            rules, reasons = [each.by for each in broken], [each.reason for each in broken]
            self._found.verdicts.append(
                Judgement(
                    self._name, self._index, "refused" if broken else "allowed",
                    rules, reasons, tool.name, ending, self._gaps.of(tool.name),
                )
            )  # fmt: skip

    def _end(self, txn: Transaction, call: CallRecord, recorded: Recorded) -> Outcome:
        """A call whose outcome is unknown stays unsettled: later rules must hold either way."""
        if recorded.ending == "refused":
            lifecycle.refuse(txn, call, Refusal("receiver", brief(str(recorded.result))))
        if recorded.ending != "done":
            return recorded.ending
        tool = self._program.contracts[call.tool].tool
        try:
            # The caller of a tool that returns nothing has no use for what the log says it got.
            is_unused = tool.result_type in (None, type(None))
            result = as_json(None) if is_unused else stored(tool.result, recorded.result)
            objection = objection_to(txn, call, result)
        except Exception as error:
            objection = f"its result breaks the contract: {describe(error)}"
        if objection:
            self._problem(f"the outcome of {tool.name} counts as unknown, because {objection}")
            return "unknown"
        lifecycle.done(txn, call, result, "receiver")
        return "done"

    def _refusal(
        self, objection: gate.Hold | Refusal | Approval, recorded: Recorded
    ) -> Refusal | None:
        """The call went out there and then, so a wait that it skipped counts against it."""
        if isinstance(objection, gate.Hold):
            return Refusal("held", objection.reason)
        people = 1
        if isinstance(objection, Approval):
            roles, people = [*filter(None, (objection.role, objection.passes_to))], objection.people
        elif objection.code != "grant" or not (roles := self._gaps.asked_by_nodes(recorded.tool)):
            return objection
        if THE_USER in roles:
            return None  # Their yes is in no recording, so it is among what is not judged.
        given, holders = recorded.approved_by or [], self._program.unit.roles
        names = [given] if isinstance(given, str) else given
        if len(valid := {by for by in names if any(by in holders[r] for r in roles)}) >= people:
            return None
        lack = f"only {len(valid)} of its {people} people gave it" if valid else "none is recorded"
        if others := [by for by in names if by not in valid]:
            lack = f"{brief(others[0], LONGEST_NAME)} does not hold that role"
        return Refusal("approval", f"it needs the approval of {' or '.join(roles)}, and {lack}")

    def _is_heard(self, tool: str) -> bool:
        program = self._program
        return any(
            f"call.{what}.{tool}" in program.routes
            or any(tracker.hears(what, tool) for tracker in program.trackers.values())
            for what in ("called", "done", "refused")
        )

    def _problem(self, detail: str) -> None:
        self._found.problems.append(Problem(self._line, self._index, detail))


def _is_guarded(contract: Contract) -> bool:
    """A write, or a read that the unit has put some check on that an audit can try."""
    tool, rules = contract.tool, contract.rules.keys() - contract.run_reads.keys()
    asks = tool.approval and tool.approval.role != THE_USER
    has_terms = (contract.grant or asks) and "" not in contract.run_reads
    return tool.effect != "none" or any((rules, contract.properties, contract.closed_by, has_terms))
