"""One JSON POST, with no retry and no redirect: sending again is the executive's decision."""

import json
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

import bt_exec as bt

LONGEST_ANSWER = 1024 * 1024
LONGEST_PAUSE = 365 * 24 * 3600


def post_json(url: str, body: object, headers: Mapping[str, str], timeout: float) -> Any:
    """The JSON of a 2xx, if it has any. What is neither Busy nor Refused is an unknown outcome."""
    target = urlsplit(url)
    if not (_is_usable(url) and target.hostname):
        raise bt.Refused("the server's URL must start with http:// or https://")
    kind = HTTPSConnection if target.scheme == "https" else HTTPConnection
    with closing(kind(target.hostname, target.port, timeout=timeout)) as connection:
        headers = {"Content-Type": "application/json", **headers}
        connection.request("POST", target.path, json.dumps(body).encode(), headers)
        with connection.getresponse() as response:
            status = f"HTTP {response.status} {response.reason}"
            if response.status in (408, 425, 429):
                raise bt.Busy(status, _seconds(response.getheader("Retry-After", "")))
            # A 409 says that the bank is still at work on this key, so the call may yet land.
            if 400 <= response.status < 500 and response.status != 409:
                raise bt.Refused(status)
            if not 200 <= response.status < 300:
                raise ConnectionError(status)
            with suppress(ValueError, OSError, HTTPException):
                return json.loads(response.read(LONGEST_ANSWER))
            return None


def require_url(variable: str, url: str) -> None:
    """Checked at the start, before a wrong address has used up anyone's request."""
    if not _is_usable(url):
        raise bt.DefinitionError(f"{variable} is not a URL such as http://127.0.0.1:8000.")


def _is_usable(url: str) -> bool:
    try:
        target = urlsplit(url)
        return target.scheme in ("http", "https") and bool(target.hostname) and target.port != 0
    except ValueError:
        return False


def _seconds(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date."""
    with suppress(ValueError):
        return min(float(retry_after), LONGEST_PAUSE)
    with suppress(ValueError, OverflowError):
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), LONGEST_PAUSE)
    return 0
