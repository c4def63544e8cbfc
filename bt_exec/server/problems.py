"""Every refusal has one shape: a status, a `reason` of one word, and a `detail` for people."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from bt_exec.model.errors import Error, StoreError, brief

RETRY_SOON = {"Retry-After": "1"}
_REASONS = {
    400: "invalid",
    401: "unauthenticated",
    403: "unauthorised",
    404: "unknown",
    408: "too_slow",
    413: "too_large",
    422: "invalid",
    429: "overloaded",
    503: "unavailable",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: RETRY_SOON, 503: RETRY_SOON}


@dataclass(frozen=True, slots=True)
class Problem:
    reason: str
    detail: str


class Refusal(HTTPException):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail, _HEADERS.get(status))


def documented(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}


def response_to(refusal: HTTPException) -> JSONResponse:
    status = refusal.status_code
    reason = _REASONS.get(status) or HTTPStatus(status).name.lower()
    return JSONResponse(
        {"reason": reason, "detail": brief(refusal.detail)}, status, refusal.headers
    )


async def _answer(_: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return response_to(error)
        case RequestValidationError(body=bytes()):
            # FastAPI leaves a body unparsed unless it is marked as JSON, which `curl -d` omits.
            return response_to(Refusal(415, "send the body with 'Content-Type: application/json'"))
        case RequestValidationError() if (first := error.errors()[0])["type"] == "json_invalid":
            cause = f"{first['ctx']['error']} at character {first['loc'][-1] + 1}"
            return response_to(Refusal(400, f"the body is not JSON: {cause}"))
        case RequestValidationError():
            return response_to(Refusal(422, "; ".join(map(_complaint, error.errors()[:3]))))
        case StoreError():
            # Its message has a path of this machine, which is for the log.
            return response_to(Refusal(503, "the store has failed. Send it again later."))
    return response_to(Refusal(409, str(error)))


def _complaint(problem: dict[str, Any]) -> str:
    place = brief(".".join(map(str, problem["loc"])), 60)
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}"


HANDLERS: dict[Any, Any] = dict.fromkeys((HTTPException, RequestValidationError, Error), _answer)
