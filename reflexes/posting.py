"""One POST to a webhook. No error quotes its address, which may be a credential."""

from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, urlsplit, urlunsplit

import bt_exec as bt

TIMEOUT = 10
LONGEST_PAUSE = 3600


def address(name: str, what: str, given: str) -> SplitResult:
    try:
        parts = urlsplit(given.strip())
        is_plain = given.isascii() and len(given.split()) == 1 and parts.username is None
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return parts
    except (AttributeError, TypeError, ValueError):
        pass
    raise bt.DefinitionError(
        f"{name}: {what} is not a plain http:// or https:// address. A password goes in headers=."
    )


def post(target: SplitResult, body: bytes, headers: dict[str, str]) -> None:
    """A redirect is not followed, as that would drop the body or send it elsewhere."""
    kind = HTTPSConnection if target.scheme == "https" else HTTPConnection
    path = urlunsplit(("", "", target.path or "/", target.query, ""))
    with closing(kind(target.netloc, timeout=TIMEOUT)) as connection:
        try:
            connection.connect()
        except OSError as error:
            raise bt.Busy(f"the webhook cannot be reached: {type(error).__name__}") from None
        try:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
        except (OSError, HTTPException) as error:
            raise ConnectionError(f"the webhook has not answered: {type(error).__name__}") from None
    status, pause = f"the webhook answers {response.status}", response.getheader("Retry-After", "")
    if response.status in (408, 425, 429, 503):
        raise bt.Busy(status, min(int(pause), LONGEST_PAUSE) if pause.isdecimal() else 0)
    if response.status >= 500:
        raise ConnectionError(status)
    if response.status >= 300:
        raise bt.Refused(status)
