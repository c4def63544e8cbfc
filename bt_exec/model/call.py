"""What a tool is told about its call, and how it says that nothing happened."""

import threading
from dataclasses import KW_ONLY, dataclass

from bt_exec.model.clock import Duration


@dataclass(frozen=True)
class Call:
    """Ask for it with a parameter annotated `bt.Call`.

    `key` is the same on every attempt: give it to the receiver as the idempotency key.
    `stop` is set when the tree no longer wants the call, or the attempt has timed out.
    """

    key: str
    _: KW_ONLY
    attempt: int = 1

    @property
    def stop(self) -> threading.Event:
        # Few tools ask for it, and it costs more to make than all the rest of an attempt.
        own: dict[str, threading.Event] = vars(self)
        return own.get("_stop") or own.setdefault("_stop", threading.Event())


class Refused(Exception):
    """Raise it from a tool when the call certainly did not happen and should not be sent again.

    Any other exception means that nobody knows whether it happened.
    """


class Pending(Exception):
    """A call through a gateway has no outcome yet, and may still happen. Ask again to join it."""


class Busy(Refused):
    """Refused for now. The call is sent again after its backoff, or `retry_after` if longer."""

    def __init__(self, reason: str = "busy", retry_after: Duration = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Stopped(Refused):
    """The tool stopped because `call.stop` was set, leaving nothing to undo.

    If the tree comes back to the node, it makes a new call.
    """
