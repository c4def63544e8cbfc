"""How an executive tells a server's metrics what it has committed."""

from collections.abc import Iterable
from typing import Protocol

from bt_exec.ledger.events import Command, Entry


class Counts(Protocol):
    def add(self, entries: Iterable[Entry], commands: Iterable[Command]) -> None:
        """Those of one commit."""
