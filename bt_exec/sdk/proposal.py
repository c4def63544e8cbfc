"""A call at the gate, as the nodes above it see it before it takes effect (law 17)."""

from collections.abc import Iterator
from typing import Any, Protocol

from py_trees.behaviour import Behaviour

from bt_exec.model.tool import Tool
from bt_exec.sdk.truth import Look


class Crowded(Exception):
    """Too many unlike calls are unsettled to judge another. It waits until one settles."""


class Proposal(Protocol):
    @property
    def tool(self) -> Tool: ...

    @property
    def arguments(self) -> Any: ...

    @property
    def path(self) -> str: ...

    @property
    def goes_out(self) -> bool:
        """False if it must still be approved, after which it is judged again."""

    @property
    def is_resend(self) -> bool: ...

    @property
    def may_have_happened(self) -> bool: ...

    def worlds(self) -> Iterator[Look]:
        """Each world that it may lead to. May raise `Crowded`, which a judge must let pass."""

    def breach_of(self, name: str) -> dict[str, Any] | None:
        """The evidence, if sending it would break a tracked property."""

    def offers_of(self, judge: Behaviour) -> list[str]:
        """The judge's checks whose offers have made it what it is, oldest first."""

    @property
    def refusal(self) -> str | None:
        """Set if it is the judge's own offer, and the gate has refused it already."""

    def offer(self, judge: Behaviour, check: str, arguments: object) -> Any:
        """Have it proposed anew with these, once the judge has refused it. Returns them masked.

        None if it may have happened, or the check has had its say. Raises unless they fit.
        """

    def summary(self) -> dict[str, Any]:
        """Its key, tool and masked arguments, for the ledger."""
