"""Reads from a state what the outside world can do next: to one run, or to the unit as a whole."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from bt_exec.analysis.scenario import steps
from bt_exec.analysis.scenario.values import Ending
from bt_exec.analysis.verifier import askings, moves
from bt_exec.analysis.verifier import truth as rows
from bt_exec.analysis.verifier.moves import Cost
from bt_exec.analysis.verifier.states import Rows
from bt_exec.analysis.verifier.truth import Truth
from bt_exec.drivers.attempt import Attempt
from bt_exec.drivers.simulator.script import USUAL
from bt_exec.kernel.calls import edits
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    RunRecord,
    SwitchRecord,
    decode,
    encode,
)
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Send
from bt_exec.model.authority import THE_USER, is_among
from bt_exec.model.errors import DefinitionError, describe
from bt_exec.model.values.codec import as_json

Choice = tuple[moves.Input, Cost]

_LOST = Ending(ends="unknown-lost", result=USUAL)
_BUSY = Ending(ends="busy", result=USUAL)
_REFUSED = Ending(ends="refused", reason="the receiver said no", result=USUAL)
_STOPPED = Ending(ends="stopped", result=USUAL)


def of_a_run(truth: Truth, run: RunRecord, own: Rows) -> Iterator[Choice]:
    for send in truth.flights(run.id):
        yield from _endings(truth, send)
    for key, text in own.items():
        if (
            key.startswith(keys.REQUESTS)
            and (request := decode(RequestRecord, text)).status == "open"
            # The user answers with a message, which is one of the signals.
            and request.role != THE_USER
        ):
            yield from _replies(truth, request)
    if not truth.setting.examples.interventions:
        return
    if not run.result:
        yield moves.Cancel(run.id), Cost.INTERVENTION
    for call_id in (id for id, call in run.calls.items() if call.phase == "in_doubt"):
        call, landing = _call(truth, run.id, call_id), truth.landing(run.id, call_id)
        result = landing.result if landing else None
        yield moves.Settle(run.id, call.key, call.tool, result), Cost.INTERVENTION
    yield from _rearms(truth, run.id)


def of_the_unit(truth: Truth) -> Iterator[Choice]:
    setting = truth.setting
    for number, chain in enumerate(setting.chains):
        if (sent := truth.load(rows.to_come(number), 0)) < len(chain):
            yield moves.Arrive(chain[sent], rows.to_come(number), str(sent + 1)), Cost.FREE
    yield from askings.choices(truth)
    caused = truth.load(rows.CAUSED, []) if setting.examples._effects else []
    for text in caused:
        rest = [other for other in caused if other != text]
        signal = steps.Send.model_validate_json(text)
        yield moves.Arrive(signal, rows.CAUSED, encode(rest) if rest else None), Cost.FREE
    for number, due in enumerate(readings_due(truth)):
        if due <= truth.now:
            yield moves.Sense(number), Cost.FREE
    if setting.examples.interventions:
        yield from _rearms(truth, "")


def readings_due(truth: Truth) -> list[int]:
    sensors, start = truth.setting.examples._sensors, truth.setting.start
    return [start + s.period * truth.load(rows.next_reading(n), 0) for n, s in enumerate(sensors)]


def landings(truth: Truth, send: Send) -> list[moves.Land]:
    """The ways in which it may have taken effect, with no word of that."""
    tool = truth.program.contracts[send.tool].tool
    if tool.effect == "none" or send.attempt_kind == "reconcile":
        return []
    done = (ending for ending in _results(truth, send) if ending.ends == "done")
    return [moves.Land(send, Ending(ends="unknown-landed", result=each.result)) for each in done]


def _endings(truth: Truth, send: Send) -> Iterator[Choice]:
    is_a_call = send.attempt_kind == "call"
    for ending in _results(truth, send) if is_a_call else [Ending.of(USUAL)]:
        yield moves.End(send, ending), Cost.FREE
    if send.tool in truth.setting.examples._reliable:
        return
    faults = [_REFUSED] if is_a_call else []
    faults += [*(landing.ending for landing in landings(truth, send)), _LOST, _BUSY]
    faults += [_STOPPED] if is_a_call and _call(truth, send.run, send.call).stop_asked else []
    for ending in faults:
        yield moves.End(send, ending), Cost.FAULT


def _results(truth: Truth, send: Send) -> list[Ending]:
    examples, attempt = truth.setting.examples, Attempt(truth.program, send)
    try:
        given = examples._results.get(send.tool, [USUAL])
        endings = [Ending.of(_value(attempt, result)) for result in given]
        if any(ending.after is not None for ending in endings):
            raise ValueError("bt.After has no meaning here, as an attempt may end at any moment")
    except Exception as error:
        where = f"{examples._where}: results of {send.tool}"
        raise DefinitionError(f"{where}: {describe(error)}") from error
    return endings


def _value(attempt: Attempt, result: Any) -> Any:
    if callable(result) and not isinstance(result, type):
        result = attempt.tool.helper(result)(attempt.arguments, attempt.call)
    # In a scenario the text "refused" is an ending. Here it is a result.
    return Ending(result=result) if isinstance(result, str) else result


def _replies(truth: Truth, request: RequestRecord) -> Iterator[Choice]:
    examples = truth.setting.examples
    if not (request.call or request.role in examples._answers):
        raise DefinitionError(
            f"{examples._where}: {request.path} asks the role {request.role} a question. "
            f"Say what they may reply: answers={{'{request.role}': [...]}}."
        )
    if request.call:
        yield from _approvals(truth, request)
    holders = (name for role in request.roles for name in examples.unit.roles[role])
    for person in islice(holders, 1):
        for value in () if request.call else _answers_that_fit(truth, request):
            yield moves.Reply(request, person, "answer", value), Cost.FREE
        yield moves.Reply(request, person, "reject"), Cost.FREE


def _approvals(truth: Truth, request: RequestRecord) -> Iterator[Choice]:
    """By the next holder of each role. Those who have asked or approved already try too."""
    barred = [*request.asked_by, *request.approved_by]
    changes = [] if request.edited_by else _edits_allowed(truth, request)
    for role in request.roles:
        holders = truth.program.unit.roles[role]
        for person in [name for name in holders if not is_among(name, barred)][:1]:
            for value in (None, *changes):
                yield moves.Reply(request, person, "approve", value), Cost.FREE
        for person in (name for name in holders if is_among(name, barred)):
            yield moves.Reply(request, person, "approve"), Cost.OPTIONAL


def _edits_allowed(truth: Truth, request: RequestRecord) -> list[dict[str, Any]]:
    examples, txn = truth.setting.examples, Transaction(truth.program, State(truth.view), truth.now)
    allowed = [it for it in examples._edits.get(request.tool, ()) if it.keys() <= {*request.edits}]
    try:
        return [it for it in allowed if edits.at_a_request(txn, request, as_json(it)) is not None]
    except Exception as error:
        where = f"{examples._where}: edits of {request.tool}"
        raise DefinitionError(f"{where}: {edits.why_not(error)}") from None


def _answers_that_fit(truth: Truth, request: RequestRecord) -> list[Any]:
    """A role may be asked several questions, and each takes the answers of its type."""
    examples, txn = truth.setting.examples, Transaction(truth.program, State(truth.view), truth.now)
    site, fitting, problem = site_of(txn, txn.run(request.run), request.path), [], ""
    assert site is not None and site.answer is not None
    for value in examples._answers[request.role]:
        try:
            site.answer.load(as_json(value))
            fitting.append(value)
        except Exception as error:
            problem = describe(error)
    if not fitting:
        where = f"{examples._where}: answers of {request.role}"
        raise DefinitionError(f"{where}: what is given does not fit {request.path}: {problem}")
    return fitting


def _rearms(truth: Truth, run: str) -> Iterator[Choice]:
    program = truth.program
    for _, text in truth.view.scan(keys.switches(run)):
        switch = decode(SwitchRecord, text)
        if switch.is_engaged and switch.back == "rearm" and switch.rule in program.switch_policies:
            role = program.switch_policies[switch.rule].role
            for person in program.unit.roles[role][:1] if role else [moves.OPERATOR]:
                yield moves.Rearm(switch.name, run, person), Cost.INTERVENTION


def _call(truth: Truth, run: str, call_id: str) -> CallRecord:
    call = read(truth.view, CallRecord, keys.call(run, call_id))
    assert call is not None
    return call
