"""A sweep reads entries from memory or from disk, and opens the data only of those that it must."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar


class Row(Protocol):
    @property
    def seq(self) -> int: ...
    @property
    def instant(self) -> int: ...
    @property
    def kind(self) -> str: ...
    @property
    def run(self) -> str | None: ...
    @property
    def cause(self) -> int | None: ...
    @property
    def version(self) -> str: ...


R = TypeVar("R", bound=Row)
Data = dict[str, Any]
Opener = Callable[[R], Data]
