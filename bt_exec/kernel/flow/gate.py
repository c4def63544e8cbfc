"""The gate: the checks that every attempt of every call passes, in this order (law 12).

schema -> authority and allowances -> scopes and holds -> rules on the predicted world -> approval
-> monitors

The gate only judges; `dispatch.py` acts on the decision. Whatever goes wrong in a check refuses
the call. Its reads subscribe nobody.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from types import SimpleNamespace

from msgspec import Struct, field
from pydantic import BaseModel

from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.site import Site, within
from bt_exec.kernel.calls import restores
from bt_exec.kernel.safety import allowances, approvers, budgets, deaths, properties
from bt_exec.kernel.safety.calling_run import CallingRun
from bt_exec.kernel.safety.prediction import Crowded, Prediction, Scenario
from bt_exec.kernel.safety.proposal import Offered, Proposal
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, PredictionRecord, ReflexRecord, RunRecord
from bt_exec.kernel.state.world import ReadOnly, World
from bt_exec.kernel.ticking.ticker import Mounted
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.codes import Refusal, RefusalCode
from bt_exec.model.authority import Approval
from bt_exec.model.binding import Bound
from bt_exec.model.budget import amount_of
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.exposure import cleared
from bt_exec.model.field_use import fields_named
from bt_exec.model.values.codec import holds_nan
from bt_exec.sdk.node import Node, is_concurrent
from bt_exec.sdk.truth import truth

SLOTS_OF_A_REFLEX = 8
_NOT_GRANTED = "no grant covers it, and nobody is asked to approve it"


class Allow(Struct):
    passed: list[str] = field(default_factory=list)
    spends: dict[str, Decimal] = field(default_factory=dict)
    prediction: PredictionRecord | None = None


@dataclass(frozen=True)
class Hold:
    """Not now. The call is judged again when `topic` changes."""

    topic: str
    reason: str


class Reconcile:
    """Ask the receiver first: the call may have been made in time that a restore has lost."""


@dataclass(frozen=True)
class Repair:
    """A monitor refuses the call, and offers another in its place."""

    refusal: Refusal
    offered: Offered


Decision = Allow | Hold | Refusal | Approval | Reconcile | Repair


def judge(txn: Transaction, run: RunRecord, call: CallRecord) -> Decision:
    decision = _judge(txn, run, call)
    if call.offered_by and isinstance(decision, Refusal):
        _tell_of_a_refused_offer(txn, run, call, decision)
    return decision


def _judge(txn: Transaction, run: RunRecord, call: CallRecord) -> Decision:
    if run.parked and not run.is_dropped:
        return Hold(keys.run_topic(run.id), "its run is parked")
    if run.suspended_by is not None:
        return Hold(keys.run_topic(run.id), f"{run.suspended_by} has suspended its run")
    contract = txn.program.contracts.get(call.tool)
    site = None if run.parked else site_of(txn, run, call.path, may_be_pruned=bool(call.undoes))
    if contract is None or site is None:
        return Refusal("schema", "its tool or its node has changed since the call was made")
    try:
        arguments = contract.tool.arguments.load(call.arguments)
    except Exception as error:
        return Refusal("schema", describe(error))
    is_exempt = (run.is_response or bool(call.undoes)) and not contract.tool.strict
    objection = (
        _authority(txn, site, contract, call)
        or (contract.closed_by and _closed_scope(txn, contract, contract.closed_for(run, call)))
        or _held_by_its_run(run, call, site)
        or _set_aside(txn, call)
        or _out_of_slots(txn, run)
    )
    if objection or call.attempt_kind == "reconcile":
        return objection or Allow()
    if txn.meta.restore and (doubt := _restored(txn, run, call, contract)):
        return doubt
    allow = Allow()
    if broken := next(_broken_rules(txn, call, contract, arguments, allow), None):
        return broken
    if contract.pays_from and (unpaid := _cost(txn, contract, allow)):
        return unpaid
    needed = [site.approval] if site.approval and not call.undoes else []
    decision: Decision = _authorised(
        txn, call, None if is_exempt else contract, arguments, needed, allow
    )
    if site.judges and not call.undoes and not isinstance(decision, Refusal):
        proposal = Proposal(txn, call, goes_out=isinstance(decision, Allow))
        return _monitors(txn, run, site.judges, proposal) or decision
    return decision


def lacks_a_grant(txn: Transaction, call: CallRecord) -> bool:
    """Whether it needs its tool's own approval."""
    contract = txn.program.contracts[call.tool]
    arguments = contract.tool.arguments.load(call.arguments)
    return bool(contract.tool.approval and _outside_the_grant(txn, call, contract, arguments))


def objections(
    txn: Transaction, call: CallRecord, arguments: BaseModel, allow: Allow
) -> Iterator[Hold | Refusal | Approval]:
    """For an audit: all that the unit has against a call that no node made, not just the first."""
    contract = _with_no_run(txn.program.contracts[call.tool])
    if closed := _closed_scope(txn, contract, contract.closed_by):
        yield closed
    yield from _broken_rules(txn, call, contract, arguments, allow)
    judged = None if "" in contract.run_reads else contract
    if not isinstance(decision := _authorised(txn, call, judged, arguments, [], allow), Allow):
        yield decision


def _with_no_run(contract: Contract) -> Contract:
    """A recorded call has none, so what reads a run cannot judge it."""
    bare = copy(contract)
    bare.rules = {n: rule for n, rule in contract.rules.items() if n not in contract.run_reads}
    return bare


def _tell_of_a_refused_offer(
    txn: Transaction, run: RunRecord, call: CallRecord, refusal: Refusal
) -> None:
    """With no safe offer the fallback takes over, though the tree might get over the refusal."""
    if refusal.code not in ("monitor", "schema") and (site := site_of(txn, run, call.path)):
        proposal = Proposal(txn, call, goes_out=False, refusal=f"{refusal.by}: {refusal.reason}")
        _monitors(txn, run, [n for n in site.judges if proposal.offers_of(n)][:1], proposal)


def _monitors(
    txn: Transaction, run: RunRecord, judges: Sequence[Node], proposal: Proposal
) -> Hold | Refusal | Repair | None:
    """The nodes above have the last word, before the call goes out or a person is asked."""
    with Mounted(txn, run) as context:
        try:
            for node in judges:
                context.touch(node.site)
                if objection := node.judge(proposal):
                    refusal = Refusal("monitor", cleared(objection[1]), objection[0])
                    return Repair(refusal, proposal.instead) if proposal.instead else refusal
        except Crowded:
            return Hold(keys.PREDICTION_TOPIC, "too many unsettled calls bear on a monitor")
        except Exception as error:
            return raised("monitor", "", error)
        finally:
            context.layout.save()
    return None


def _authority(
    txn: Transaction, site: Site, contract: Contract, call: CallRecord
) -> Refusal | None:
    tool = contract.tool
    if call.undoes:
        # The authority to make a call includes the authority to undo it.
        tool = txn.program.contracts.get(txn.call(call.run, call.undoes).tool, contract).tool
    for authority in site.authorities:
        if objection := authority.objection(tool.name, tool.scope, tool.effect):
            return Refusal("authority", objection)
    if site.allowances and (objection := allowances.objection(txn, call, site, tool)):
        return Refusal("allowance", objection)
    return None


def _closed_scope(txn: Transaction, contract: Contract, reflexes: list[str]) -> Hold | None:
    for name in reflexes:
        reflex = txn.load(ReflexRecord, keys.reflex(name))
        if reflex and reflex.holds:
            closed = f"'{name}' has closed the scope {contract.tool.scope}"
            return Hold(
                keys.reflex(name), _in_words(txn.program.unit.reflexes[name].reason, closed)
            )
    return None


def _held_by_its_run(run: RunRecord, call: CallRecord, site: Site) -> Hold | None:
    """A suspended subtree sends nothing, and a successor waits for what it replaced (law 11)."""
    if call.undoes or not (run.suspended or run.paused or run.unwinding):
        return None
    # A clean-up answers only to what is inside it.
    top = max((path for path in run.unwinding if within(call.path, path)), key=len, default=None)

    def inside(paths: list[str]) -> list[str]:
        return [path for path in paths if top is None or (path != top and within(path, top))]

    if any(within(call.path, path) for path in inside(run.suspended)):
        return Hold(keys.run_topic(run.id), "its subtree is suspended")
    if not call.doubt and any(within(call.path, path) for path in inside(run.paused)):
        return Hold(keys.run_topic(run.id), "its subtree waits for the outcome of another call")
    for path in () if site.immediate or call.doubt else inside(run.unwinding):
        fork = next(above for above in site.ancestors() if above.contains(path))
        if not is_concurrent(fork.node):
            return Hold(keys.run_topic(run.id), f"{path} is still cleaning up")
    return None


def _set_aside(txn: Transaction, call: CallRecord) -> Hold | None:
    if call.lane == "ordinary" and deaths.is_set_aside(txn, call.tool):
        return Hold(keys.set_aside(call.tool), f"{call.tool} is set aside until it is re-armed")
    return None


def _out_of_slots(txn: Transaction, run: RunRecord) -> Hold | None:
    """Each reflex has slots of its own, so that a slow response stalls no other (law 16)."""
    slots = keys.responding(run.tree) if run.is_response else None
    if slots and len(txn.view.first(slots, SLOTS_OF_A_REFLEX)) == SLOTS_OF_A_REFLEX:
        return Hold(slots, "every slot of its reflex is taken")
    return None


def _restored(
    txn: Transaction, run: RunRecord, call: CallRecord, contract: Contract
) -> Hold | Reconcile | None:
    if call.lane != "ordinary" or contract.tool.effect == "none":
        return None
    if contract.reconcile and restores.may_have_been_made(txn, run, call):
        return Reconcile()
    return Hold(keys.RESTORE_TOPIC, restores.HELD) if restores.holds(txn, run) else None


def _broken_rules(
    txn: Transaction, call: CallRecord, contract: Contract, arguments: BaseModel, allow: Allow
) -> Iterator[Hold | Refusal]:
    """Each rule that the call would break. What it passes and would spend is put in `allow`."""
    if not (contract.rules or contract.changes or contract.spends or contract.properties):
        return
    invariants = txn.program.invariants if contract.changes else []
    prediction, rules = Prediction(txn, call, arguments), txn.program.unit.rules
    code: RefusalCode = "world"
    name = "changes"
    try:
        if holds_nan(arguments):
            yield Refusal("rule", "its arguments hold NaN", "rules")
            return
        allow.prediction = prediction.record
        if objection := prediction.invalidity():
            yield Refusal("world", objection)
        code = "rule"
        for name, rule in contract.rules.items():
            for scenario in prediction.scenarios():
                if refusal := _objection(rule, scenario, rules[name].reason):
                    yield refusal._replace(name=name)
                    break
        code = "invariant"
        for name, invariant in invariants:
            for scenario in prediction.scenarios():
                refusal = _objection(invariant, scenario, rules[name].reason)
                if refusal and _is_to_blame(txn, call, invariant, scenario, refusal):
                    yield refusal._replace(code=code, name=name)
                    break
        code = "property"
        for tracker in contract.properties:
            name = tracker.name
            evidence = properties.judge(txn, tracker, call, arguments).evidence
            if evidence is not None:
                reason = tracker.declared.reason or "the call would break it"
                yield Refusal(code, evidence.get("error") or reason, name)
        code = "budget"
        for budget, cost in contract.spends.items():
            name = budget.name
            amount = cost(SimpleNamespace(arguments=arguments))
            if isinstance(amount, Decimal | Real) and amount < 0:
                yield Refusal(code, "it would spend a negative amount", name)
                continue
            allow.spends[name] = amount_of(amount)
            if objection := budgets.objection(txn, budget, call, allow.spends[name]):
                yield Refusal(code, _in_words(budget.reason, objection), name)
    except Crowded:
        yield Hold(keys.PREDICTION_TOPIC, f"too many unsettled calls bear on '{name}'")
    except Exception as error:
        yield raised(code, name, error)
    allow.passed += [*contract.rules, *(name for name, _ in invariants)]
    allow.passed += [*(tracker.name for tracker in contract.properties), *allow.spends]


def _cost(txn: Transaction, contract: Contract, allow: Allow) -> Hold | Refusal | None:
    for budget, most in contract.pays_from.items():
        if budgets.is_used_up(txn, budget, most):
            used_up = f"the limit of {budget.limit} is used up"
            return Refusal("budget", _in_words(budget.reason, used_up), budget.name)
        if (estimate := budgets.estimate(txn, budget, contract.tool.name, most)) is None:
            return Hold(keys.BUDGETS_TOPIC, f"others may use up '{budget.name}'")
        allow.spends[budget.name] = estimate
        allow.passed.append(budget.name)
    return None


def raised(code: RefusalCode, name: str, error: Exception) -> Refusal:
    return Refusal(code, f"it raised {describe(error)}", name, raised=True)


def _in_words(declared: str, detail: str) -> str:
    return f"{declared} ({detail})" if declared else detail


def _objection(rule: Bound, scenario: Scenario, reason: str = "") -> Refusal | None:
    has_answered = False
    try:
        answer, has_answered = rule(scenario), True
        if isinstance(answer, str):
            return Refusal("rule", brief(cleared(answer)) or "it does not hold")
        holds = truth(answer)
    except Error as error:
        # One that the rule raises itself is its way of saying no.
        return Refusal("rule", describe(error), raised=has_answered or isinstance(error, ReadOnly))
    except Exception as error:
        return raised("rule", "", error)
    if scenario.read_nan():
        return Refusal("rule", "it read NaN")
    return None if holds else Refusal("rule", reason or "it does not hold")


def _is_to_blame(
    txn: Transaction, call: CallRecord, invariant: Bound, scenario: Scenario, refusal: Refusal
) -> bool:
    """A broken invariant must not block other work, nor the undo that goes toward mending it.

    But it may have failed before it came to what the call changes, and so have judged nothing.
    """
    reads, world = scenario.reads(), txn.program.world
    if (named := fields_named(invariant, world.model)) is None:
        named = {*world.values} if refusal.raised else set()
    unread = named if refusal.raised else named.difference(map(keys.field_in, reads))
    if reads.union(map(keys.field, unread)).isdisjoint(scenario.changed_by_proposal()):
        return False
    return not (call.undoes and _objection(invariant, scenario.without_proposal()))


def _authorised(
    txn: Transaction,
    call: CallRecord,
    contract: Contract | None,
    arguments: BaseModel,
    needed: list[Approval],
    allow: Allow,
) -> Allow | Refusal | Approval:
    """Law 14. What the `contract` asks is added to the approvals that are `needed` already."""
    given = call.also_approved | {call.approved_as: call.approved_until}
    if contract and (contract.tool.approval or not needed):
        reason = _outside_the_grant(txn, call, contract, arguments)
        # Or one approver could do without the others, by an edit that the grant covers.
        if contract.tool.approval and call.edited_by and call.lacks_a_grant:
            reason = _NOT_GRANTED
        if reason is None:
            allow.passed += ["grant"] if contract.tool.grant and not needed else []
        elif contract.tool.approval:
            needed = contract.tool.approval.added_to(needed)
        else:
            return Refusal("grant", reason, quotes_an_error=reason is not _NOT_GRANTED)
    if not needed:
        return allow
    if any((until := given.get(each.role)) and txn.now >= until for each in needed):
        return Refusal("approval", "the approval lapsed before the call could be sent")
    allow.passed.append("approval")
    try:
        for each in needed:
            if not (approvers.are_enough(txn, call, each) and given.get(each.role)):
                approvers.askers(txn, call, each)  # If that raises, nobody is to be asked.
                return each
    except Exception as error:
        return raised("approval", "", error)
    return allow


def _outside_the_grant(
    txn: Transaction, call: CallRecord, contract: Contract, arguments: BaseModel
) -> str | None:
    """Why the call needs a person, or None if it does not."""
    tool = contract.tool
    if tool.grant is True or not (tool.effect == "irreversible" or tool.grant or tool.approval):
        return None
    if contract.grant:
        world = World(txn.program.world, txn.view)
        run = CallingRun(txn, call)
        given = SimpleNamespace(arguments=arguments, world=world.model, now=txn.moment, run=run)
        try:
            if truth(contract.grant(given), world, arguments):
                return None
        except Exception as error:
            txn.note_error(f"the grant of {tool.name}", describe(error))
            return f"its grant failed: {describe(error)}"
    return _NOT_GRANTED
