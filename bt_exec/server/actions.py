"""The routes by which people act. `by` is always the token's name, and the kernel is the judge."""

import json
from datetime import timedelta
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Path, Response
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    model_validator,
)

from bt_exec.ledger.events import Reply
from bt_exec.model.values.codec import as_json
from bt_exec.server.access import Administrator, Operator, Reader, require
from bt_exec.server.identity import LONGEST_NAME
from bt_exec.server.members import refuse_a_query
from bt_exec.server.problems import documented
from bt_exec.server.reading import LAST_POSITION
from bt_exec.server.service import Served, Service

_STATUS = {"": 200, "unauthorised": 403, "unknown": 404, "invalid": 422}
_HOW_TO_STATE_IT = 'Over HTTP, send {"not_acted": true}.'
_REFUSALS = {
    403: "The token lacks the right or the role.",
    404: "There is no such thing.",
    409: "It is too late, or it is done already.",
    422: "The value does not fit, or the body has a member that the route does not take.",
    503: "The store has failed, or the executive is stopping.",
}

router = APIRouter(
    tags=["Acting"], responses=documented(_REFUSALS), dependencies=[Depends(refuse_a_query)]
)


def _storable(value: Any) -> Any:
    """Python reads NaN and half a surrogate pair as JSON, but the ledger could not hold them."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        as_json(value)
    except (ValueError, RecursionError):
        raise ValueError("it is nested too deep, or holds what JSON cannot carry") from None
    return value


def _a_name(text: str) -> str:
    if text != text.strip() or not text.isprintable():
        raise ValueError("a name is printable, with no space at either end")
    return text


Value = Annotated[Any, AfterValidator(_storable)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Answer(Body):
    value: Value


class Settlement(Body):
    happened: StrictBool
    result: Value = None

    @model_validator(mode="after")
    def _has_no_idle_result(self) -> Self:
        if not self.happened and self.result is not None:
            raise ValueError("a call that did not happen has no result. Leave it out")
        return self


class Retrying(Body):
    """`not_acted` states that the person to whom a fallback handed the job has not done it."""

    not_acted: StrictBool = False


class Rearming(Body):
    """With the `since` that was read, a switch that has tripped again meanwhile is left alone."""

    switch: str
    run: str | None = None
    since: AwareDatetime | None = None


class RoleChange(Body):
    role: str
    person: Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(_a_name)]


class Retention(Body):
    keep_days: Annotated[float, Field(strict=True, ge=0, le=100_000)]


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


@router.post("/runs/{run}/suspend")
def suspend(run: str, caller: Operator, service: Served, response: Response) -> Reply:
    """Hold the run where it is. It sends nothing, but calls in flight still land."""
    return judged(service.executive.suspend(service.run(run).id, by=caller.name), response)


@router.post("/runs/{run}/resume")
def resume(run: str, caller: Operator, service: Served, response: Response) -> Reply:
    """End a person's suspension, or else a restore's hold. A reflex's ends when it clears."""
    return judged(service.executive.resume(service.run(run).id, by=caller.name), response)


@router.post("/runs/{run}/retry")
def retry(
    run: str, caller: Operator, service: Served, response: Response, body: Retrying | None = None
) -> Reply:
    """Let a failed run go on from the step that failed. No call that stands is repeated."""
    not_acted = body is not None and body.not_acted
    reply = service.executive.retry(service.run(run).id, by=caller.name, not_acted=not_acted)
    if reply.reason == "handed_over":
        reply.detail = f"{reply.detail.removesuffix('.')}. {_HOW_TO_STATE_IT}"
    return judged(reply, response)


@router.post("/runs/{run}/migrate")
def migrate(run: str, caller: Operator, service: Served, response: Response) -> Reply:
    """Apply to a parked run the migrations declared since it last fitted the code."""
    return judged(service.executive.migrate(service.run(run).id, by=caller.name), response)


@router.post("/runs/{run}/calls/{key}/settle")
def settle(
    run: str, key: str, body: Settlement, caller: Operator, service: Served, response: Response
) -> Reply:
    """Say whether a call in doubt, or one that a restore holds, happened, and with what result."""
    reply = service.executive.settle(
        service.run(run).id, key, happened=body.happened, result=body.result, by=caller.name
    )
    return judged(reply, response)


@router.post("/restored/release")
def release_runs(caller: Operator, service: Served, response: Response) -> Reply:
    """End the hold that a restore has put on every run, old and new."""
    return judged(service.executive.release_runs(by=caller.name), response)


@router.post("/switches/rearm")
def rearm(body: Rearming, caller: Reader, service: Served, response: Response) -> Reply:
    """Needs the role that the switch names or, if it names none, the right to operate."""
    run = _run_of_the_switch(service, body.run) if body.run else ""
    if not service.rearming_roles(body.switch, run):
        require(caller, "operate")
    if _has_tripped_again(service, body, run):
        return judged(Reply("stale", f"'{body.switch}' has switched again since then"), response)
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


@router.post("/roles/assign")
def assign(body: RoleChange, caller: Administrator, service: Served, response: Response) -> Reply:
    """Let the person hold the role, whatever the code says now or later."""
    return judged(service.executive.assign(body.role, body.person, by=caller.name), response)


@router.post("/roles/unassign")
def unassign(body: RoleChange, caller: Administrator, service: Served, response: Response) -> Reply:
    """Take the role from the person, whatever the code says now or later."""
    return judged(service.executive.unassign(body.role, body.person, by=caller.name), response)


@router.post("/store/prune")
def prune(body: Retention, caller: Administrator, service: Served, response: Response) -> Reply:
    """Start to drop what ended over `keep_days` ago. A `store.pruned` entry marks the end."""
    keep = timedelta(days=body.keep_days)
    return judged(service.executive.prune(keep=keep, by=caller.name), response)


def _run_of_the_switch(service: Service, id_or_key: str) -> str:
    """A standing run's switch stays when the run is pruned."""
    is_an_id = any(switch.run == id_or_key for switch in service.executive.switches())
    return id_or_key if is_an_id else service.run(id_or_key).id


def _has_tripped_again(service: Service, body: Rearming, run: str) -> bool:
    return body.since is not None and any(
        (switch.name, switch.run or "") == (body.switch, run) and switch.since > body.since
        for switch in service.executive.switches()
    )
