"""The properties that are always checked. They ask the truth, not the kernel's own accounts."""

from collections.abc import Iterator
from decimal import Decimal
from types import SimpleNamespace
from typing import NamedTuple

from bt_exec.analysis.verifier.truth import Landing, Truth, of_run
from bt_exec.kernel.build.site import Site, within
from bt_exec.kernel.safety.calling_run import CallingRun
from bt_exec.kernel.safety.switches import Switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    RunRecord,
    SignalRecord,
    TicketRecord,
)
from bt_exec.kernel.state.view import View
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Entry, Send
from bt_exec.model.authority import THE_USER, Approval, is_among
from bt_exec.model.binding import Bound
from bt_exec.model.budget import amount_of
from bt_exec.model.clock import Clock, to_datetime
from bt_exec.model.errors import brief
from bt_exec.model.values.secrets import masked
from bt_exec.nodes.assurance.simplex import Simplex
from bt_exec.nodes.control.saga import Saga
from bt_exec.sdk.truth import truth as is_so

ONCE = "no effect lands twice"
SCOPES = "no call passes a closed scope"
AUTHORITY = "no irreversible call lacks authority"
SAGAS = "every aborted saga is undone or escalated"
PROGRESS = "no run is stuck"
NO_ERRORS = "no function raises"
FRESH = "no stale command goes out"
HARMLESS = "no call is dropped or made anew unless it may be"
CONFIRMED = "no call is confirmed but by a yes after its question"
JOINED = "an irreversible call that is asked for again lands once"
ALWAYS = (ONCE, JOINED, SCOPES, AUTHORITY, CONFIRMED, SAGAS, FRESH, HARMLESS, PROGRESS, NO_ERRORS)


class Broken(NamedTuple):
    property: str
    detail: str


def on_sending(truth: Truth, send: Send, before: View) -> Iterator[Broken]:
    """The gate judged it somewhere within a step, so it is wrong only if it is at both ends."""
    program, views = truth.program, (before, truth.view)
    contract, (run, call) = program.contracts[send.tool], records_of(truth.view, send)
    is_exempt = bool(run.is_response or call.undoes) and not contract.tool.strict
    for name in contract.closed_by:
        if is_exempt and (run.is_response or not program.unit.reflexes[name].strict):
            continue
        if all(_answer(truth, view, program.reflexes[name].when, True) for view in views):
            yield Broken(SCOPES, f"{named(send)} went out while '{name}' had closed its scope")
    if is_exempt or send.attempt_kind != "call":
        return
    subject, yeses = truth.load(of_run(run.id, "approved", call.id), ["", []])
    yeses, tool = yeses if subject == _yes(send) else [], contract.tool
    site = program.trees[run.tree].sites.get(call.path) or truth.site(run.id, call.path)
    if site and site.approval and not call.undoes and not _is_given(truth, site.approval, yeses):
        yield Broken(AUTHORITY, f"{named(send)} went out without the approval that its node asks")
    is_approved = _is_given(truth, tool.approval, yeses) if tool.approval else bool(yeses)
    if tool.effect == "irreversible" and tool.grant is not True and not is_approved:
        grant, arguments = contract.grant, tool.arguments.load(send.arguments)
        answers = (_answer(truth, view, grant, False, arguments, call) for view in views if grant)
        if not any(answers):
            yield Broken(AUTHORITY, f"{named(send)} went out with neither a grant nor an approval")


def on_approval(truth: Truth, request: RequestRecord, by: str) -> Iterator[Broken]:
    """A yes has been accepted. It is to the call as it now is, which they may have edited."""
    call = read(truth.view, CallRecord, keys.call(request.run, request.call))
    if call is None or call.phase == "refused":
        return
    signal = read(truth.view, SignalRecord, keys.run_input(call.run))
    ticket = read(truth.view, TicketRecord, keys.ticket(call.run, call.ticket))
    askers = [*request.asked_by, signal.source if signal else "", ticket.by if ticket else ""]
    if by != THE_USER and is_among(by, askers):
        yield Broken(AUTHORITY, f"{by} both asked for {call.tool} and approved it")
    key, subject = of_run(request.run, "approved", call.id), f"{call.key} {call.arguments}"
    earlier, yeses = truth.load(key, ["", []])
    others = [yes for yes in yeses if earlier == subject and yes != [request.role, by]]
    truth.save(key, [subject, sorted([*others, [request.role, by]])])


def _is_given(truth: Truth, approval: Approval, yeses: list[list[str]]) -> bool:
    roles = truth.program.unit.roles | {THE_USER: (THE_USER,)}
    may = {*roles[approval.role], *roles.get(approval.passes_to or "", ())}
    return len({by for role, by in yeses if role == approval.role} & may) >= approval.people


def on_landing(truth: Truth, send: Send, result: str, position: int) -> Iterator[Broken]:
    contract, (_, call) = truth.program.contracts[send.tool], records_of(truth.view, send)
    earlier = truth.landing(send.run, send.call)
    # A command that was let go keeps its id when it is repaired or tried again.
    if earlier and not (earlier.key != send.key and _loop_of(truth, send.run, earlier)):
        yield Broken(ONCE, f"{named(send)} took effect a second time")
    landing = Landing(send.tool, send.key, call.path, position, result)
    truth.save(of_run(send.run, "landed", send.call), landing)
    if call.undoes:
        truth.view.delete(of_run(send.run, "landed", call.undoes))
    for budget, cost in contract.spends.items():
        key, arguments = f"real/charged/{budget.name}", contract.tool.arguments.load(send.arguments)
        recent = [each for each in truth.load(key, []) if truth.now - each[0] < budget.window]
        recent.append([truth.now, str(amount_of(cost(SimpleNamespace(arguments=arguments))))])
        truth.save(key, sorted(recent))
        if (total := sum(Decimal(amount) for _, amount in recent)) > budget.limit:
            yield Broken(budget.name, f"{total} has landed, and the limit is {budget.limit}")


def on_entry(truth: Truth, entry: Entry) -> None:
    if entry.kind == "saga.aborted" and entry.run and _is_a_sagas(truth, entry):
        key = of_run(entry.run, "aborted", keys.part(entry.data["node"]))
        truth.save(key, [entry.data["node"], entry.data["since"] or entry.seq])
    elif entry.kind in ("call.done", "call.refused") and entry.run:
        call, tool = entry.data["key"].partition("-")[0], entry.data["tool"]
        truth.view.delete(of_run(entry.run, "approved", call))
        if entry.kind == "call.refused":
            return
        truth.heard_of(entry.data["key"], tool)
        if landing := truth.landing(entry.run, call):
            is_final = truth.program.contracts[tool].tool.effect == "irreversible"
            landing.result, landing.at = None, entry.seq if is_final else landing.at
            truth.save(of_run(entry.run, "landed", call), landing)


def at_rest(truth: Truth, run: RunRecord) -> Iterator[Broken]:
    """Judge the sagas that have finished unwinding, and forget what can no longer matter."""
    standing = {}
    for call_id, landing in truth.landings(run.id):
        if (call := read(truth.view, CallRecord, keys.call(run.id, call_id))) is None:
            # Its turn of a loop is over, and final.
            truth.view.delete(of_run(run.id, "landed", call_id))
        elif not (call.undoes or any(within(call.path, it) for it in truth.setting.speeches)):
            # What a chat says is not undone, and is no point of no return.
            standing[call_id] = landing
    aborted = {key: truth.load(key, None) for key, _ in truth.view.scan(of_run(run.id, "aborted"))}
    for key, (path, since) in aborted.items():
        if not run.ended and _is_unwinding(run, path):
            continue
        truth.view.delete(key)
        scope = min((outer for outer, _ in aborted.values() if within(path, outer)), key=len)
        if any(within(place, scope) for place in run.not_cleaned_up):
            continue
        for landing in _left_behind(truth, [*standing.values()], path, scope, since):
            if _needs_no_undo(truth, run.id, landing, path):
                continue
            has_undo = truth.program.contracts[landing.tool].tool.undo
            yield Broken(
                SAGAS,
                f"{path} of {name_of(run)} was aborted, but {landing.tool} still stands and "
                + ("nobody was told" if has_undo else "has no undo"),
            )


def name_of(run: RunRecord) -> str:
    return run.key or (f"the response of '{run.tree}'" if run.is_response else run.id)


def _is_a_sagas(truth: Truth, entry: Entry) -> bool:
    """Any node may record an entry of that kind."""
    site = truth.site(entry.run or "", entry.data["node"])
    # A grafted node may be gone again by the end of the step.
    return isinstance(site.node, Saga) if site else "since" in entry.data


def _is_unwinding(run: RunRecord, path: str) -> bool:
    busy = (*run.unwinding, *(call.path for call in run.calls.values()))
    return run.nodes.get(path, "I")[0] == "R" or any(within(place, path) for place in busy)


def _left_behind(
    truth: Truth, standing: list[Landing], path: str, scope: str, since: int
) -> Iterator[Landing]:
    """Law 11: nothing before an irreversible call that is done is undone."""
    effects = {name: contract.tool.effect for name, contract in truth.program.contracts.items()}
    finals = (f for f in standing if effects[f.tool] == "irreversible" and within(f.path, scope))
    since = max([since, *(final.at for final in finals)])
    for landing in standing:
        if landing.at > since and within(landing.path, path):
            yield landing


def _needs_no_undo(truth: Truth, run: str, landing: Landing, saga: str) -> bool:
    """The next command makes up for a loop's last, unless a `Saga` in the turn asks for more."""
    if landing.tool in truth.setting.examples._needs_no_undo:
        return True
    body, site = _loop_of(truth, run, landing), truth.site(run, saga)
    is_a_side = site and site.parent and isinstance(site.parent.node, Simplex)
    return body is not None and bool(is_a_side or not body.contains(saga))


def _loop_of(truth: Truth, run: str, landing: Landing) -> Site | None:
    """The child of the loop in whose turns it is a command, if it is one."""
    is_harmless = truth.program.contracts[landing.tool].tool.is_harmless_to_repeat
    site = truth.site(run, landing.path) if is_harmless else None
    if is_harmless and site is None:
        # An agent's call may be gone, but the agent is not.
        sites = truth.program.trees[truth.run(run).tree].sites
        site = sites[max((path for path in sites if within(landing.path, path)), key=len)]
    return site.turn_of if site and not site.is_a_clean_up else None


def records_of(view: View, send: Send) -> tuple[RunRecord, CallRecord]:
    run = read(view, RunRecord, keys.run(send.run))
    call = read(view, CallRecord, keys.call(send.run, send.call))
    assert run is not None and call is not None
    return run, call


def _answer(
    truth: Truth,
    view: View,
    check: Bound,
    if_it_raises: bool,
    arguments: object = None,
    call: CallRecord | None = None,
) -> bool:
    world, now = World(truth.program.world, view), truth.now
    given = SimpleNamespace(
        world=world.model, arguments=arguments, clock=Clock(now), now=to_datetime(now)
    )
    if "switches" in check.takes:
        given.switches = Switches(Transaction(truth.program, State(view), now), set())
    if call:
        given.run = CallingRun(Transaction(truth.program, State(view), now), call)
    try:
        return is_so(check(given), world)
    except Exception:
        return if_it_raises


def _yes(send: Send) -> str:
    return f"{send.key} {send.arguments}"


def named(send: Send) -> str:
    return f"{send.tool} {brief(masked(send.arguments), 120)}"
