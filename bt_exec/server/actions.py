"""The routes by which people act. `by` is always the token's name, and the kernel is the judge."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, StrictBool

from bt_exec.drivers.inputs import as_json
from bt_exec.kernel.events import Reply
from bt_exec.server.access import Operator, Reader, require
from bt_exec.server.problems import documented
from bt_exec.server.reading import LAST_POSITION
from bt_exec.server.service import Served

_STATUS = {"": 200, "unauthorised": 403, "unknown": 404, "invalid": 422}
_REFUSALS = {
    403: "The token lacks the right or the role.",
    404: "There is no such thing.",
    409: "It is too late, or it is done already.",
    422: "The value does not fit.",
    503: "The store has failed, or the executive is stopping.",
}

router = APIRouter(tags=["Acting"], responses=documented(_REFUSALS))


def _storable(value: Any) -> Any:
    """Python reads NaN and half a surrogate pair as JSON, but the ledger could not hold them."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        as_json(value)
    except (ValueError, RecursionError):
        raise ValueError("it is nested too deep, or holds what JSON cannot carry") from None
    return value


Value = Annotated[Any, AfterValidator(_storable)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Answer(Body):
    value: Value


class Settlement(Body):
    happened: StrictBool
    result: Value = None


class Rearming(Body):
    switch: str
    run: str | None = None


def judged(reply: Reply, response: Response) -> Reply:
    response.status_code = _STATUS.get(reply.reason, 409)
    return reply


@router.post("/approvals/{request}/approve")
def approve(request: str, caller: Reader, service: Served, response: Response) -> Reply:
    """Needs the request's role."""
    return judged(service.executive.approve(request, by=caller.name), response)


@router.post("/approvals/{request}/reject")
@router.post("/questions/{request}/reject")
def reject(request: str, caller: Reader, service: Served, response: Response) -> Reply:
    """Needs the request's role."""
    return judged(service.executive.reject(request, by=caller.name), response)


@router.post("/questions/{request}/answer")
def answer(
    request: str, body: Answer, caller: Reader, service: Served, response: Response
) -> Reply:
    """Needs the request's role. If the value does not fit, the question stays open."""
    return judged(service.executive.answer(request, body.value, by=caller.name), response)


@router.post("/runs/{run}/cancel")
def cancel(run: str, caller: Operator, service: Served, response: Response) -> Reply:
    """The run ends once its calls have settled and its sagas unwound."""
    return judged(service.executive.cancel(service.run(run).id, by=caller.name), response)


@router.post("/runs/{run}/calls/{key}/settle")
def settle(
    run: str, key: str, body: Settlement, caller: Operator, service: Served, response: Response
) -> Reply:
    """Say whether a call in doubt happened, and if so with what result."""
    reply = service.executive.settle(
        service.run(run).id, key, happened=body.happened, result=body.result, by=caller.name
    )
    return judged(reply, response)


@router.post("/switches/rearm")
def rearm(body: Rearming, caller: Reader, service: Served, response: Response) -> Reply:
    """Needs the role that the switch names or, if it names none, the right to operate."""
    rules = [rule for rule in service.program.latch_rules.values() if rule.name == body.switch]
    is_a_property = body.switch in service.program.trackers and not body.run
    if is_a_property or not (rules and all(rule.role for rule in rules)):
        require(caller, "operate")
    run = service.run(body.run).id if body.run else ""
    return judged(service.executive.rearm(body.switch, by=caller.name, run=run), response)


@router.post("/kept/{number}/redrive")
def redrive(
    number: Annotated[int, Path(ge=0, le=LAST_POSITION)],
    caller: Operator,
    service: Served,
    response: Response,
) -> Reply:
    """Try again a signal whose reducer failed."""
    return judged(service.executive.redrive(number, by=caller.name), response)
