"""`GET /runs/RUN/result`: waits for a run to end. Whoever started a run may read this."""

from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from bt_exec.query.origins import source_of
from bt_exec.query.results import shown_result_of
from bt_exec.query.rows import ENDED
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Name
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service

LONGEST_WAIT = 60

router = APIRouter(tags=["Reading"])

_REFUSALS = {
    404: "There is no such run, or the token may not read and did not start it.",
    409: "The result does not fit the code that is served.",
    429: "The name has too many requests waiting.",
}


@dataclass(frozen=True, slots=True)
class Outcome:
    """`status` is succeeded, failed, cancelled or unfinished. Only the first has a `result`."""

    run: str
    status: str
    result: Any
    reason: str


@router.get(
    "/runs/{run}/result",
    responses=documented(_REFUSALS) | {202: {"model": Outcome, "description": "It is unfinished."}},
)
async def result_of_a_run(
    run: str,
    name: Name,
    service: Served,
    response: Response,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="In seconds.")] = 0,
) -> Outcome:
    """Waits up to `wait` for the run to end. The result is the state's field that the tree declares
    as `result=`, or else the whole state. A token that may not read gets this for a run that its
    own signal started, but never the whole state or the `reason`.
    """
    with service.place_to_wait(name):
        run_id = await run_in_threadpool(_run_for, service, name, run)
        looks = service.poller.looks(partial(_has_ended, service, run_id), wait)
        async with aclosing(looks):
            async for has_ended in looks:
                if has_ended:
                    break
        outcome = await run_in_threadpool(_outcome, service, name, run_id)
    response.status_code = 200 if outcome.status in ENDED else 202
    return outcome


def _may_read(service: Service, name: str) -> bool:
    return "read" in service.caller(name).rights


def _run_for(service: Service, name: str, id_or_key: str) -> str:
    if _may_read(service, name):
        return service.run(id_or_key).id
    run = service.run_if_kept(id_or_key)
    if run and source_of(service.executive, run.id) in service.identities.sources_of(name):
        return run.id
    raise Refusal(404, f"no signal of {name} has started a run with that id or key")


def _has_ended(service: Service, run_id: str) -> bool:
    run = service.run_if_kept(run_id)
    return run is None or run.status in ENDED


def _outcome(service: Service, name: str, run_id: str) -> Outcome:
    """The token is judged anew, since it may have lost its role while it waited."""
    with one_moment(service.executive):
        run, may_read = service.run(_run_for(service, name, run_id)), _may_read(service, name)
        tree, result = service.program.trees.get(run.tree), None
        if run.status == "succeeded" and (may_read or (tree and tree.declaration.result)):
            try:
                result = shown_result_of(service.executive, run.id)
            except ValueError:
                raise Refusal(409, f"the result of {run.id} does not fit today's code") from None
    status = run.status if run.status in ENDED else "unfinished"
    return Outcome(run.id, status, result, run.reason if may_read else "")
