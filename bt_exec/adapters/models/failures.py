"""What a failed request means to the kernel: try later, do not try again, or no answer came."""

from http import HTTPStatus

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelHTTPError,
    ModelInvalidResponseError,
    ModelQuotaExceededError,
    ModelRateLimitError,
    ModelRequestRejectedError,
    ModelUnavailableError,
    UserError,
)

from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error, brief, describe

LONGEST_PAUSE = 3600
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


def in_our_terms(error: Exception, model: str, secret: str | None) -> Exception:
    said = " ".join(_words(error).split())
    # Servers quote a key that they turn down, and the reason goes into the ledger.
    reason = brief(f"{model}: {said.replace(secret, '[the key]') if secret else said}")
    if isinstance(error, UserError | ModelQuotaExceededError):
        return Refused(reason)
    if not isinstance(error, ModelAPIError):
        return Error(reason)
    status = error.status_code if isinstance(error, ModelHTTPError) else 0
    is_passing = isinstance(error, ModelRateLimitError | ModelUnavailableError)
    if is_passing or status in _PASSING or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Busy(reason, min(error.retry_after or 0, LONGEST_PAUSE))
    if status or isinstance(error, ModelRequestRejectedError):
        return Refused(reason)
    return Error(reason)


def _words(error: Exception) -> str:
    if isinstance(error, ModelInvalidResponseError):
        return f"the reply is not one of this API: {error.body}"
    if not isinstance(error, ModelHTTPError):
        return str(error) if isinstance(error, ModelAPIError | UserError) else describe(error)
    detail = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
    return f"HTTP {error.status_code}: {detail}" if detail else f"HTTP {error.status_code}"
