"""The codes of reasons. Whatever acts on a reason reads its code, and never its words."""

from typing import Literal, NamedTuple

Declined = Literal[
    "irrelevant", "stale", "duplicate", "unauthorised", "resolved", "invalid", "unknown",
    "handed_over", "failed",
]  # fmt: skip
"""Why an input came to nothing."""

RefusalCode = Literal[
    # The gate's checks, in their order.
    "schema", "repeat", "authority", "allowance", "world", "rule", "invariant", "property",
    "budget", "grant", "approval", "monitor",
    # In an audit, a wait that the call skipped.
    "held",
    # What forbids a resend.
    "contract", "key lifetime",
    # What came of its attempts.
    "receiver", "stopped", "tries", "person",
]  # fmt: skip


RequestStatus = Literal[
    "open", "answered", "approved", "edited", "rejected", "expired", "withdrawn"
]


class Refusal(NamedTuple):
    """Why a call is not to be sent. `name` is that of the rule, budget, monitor or person."""

    code: RefusalCode
    reason: str
    name: str = ""
    raised: bool = False
    """The check did not answer: it raised, or gave something other than yes or no."""
    quotes_an_error: bool = False
    """Of the tool, or of a grant."""

    @property
    def by(self) -> str:
        return self.name or self.code
