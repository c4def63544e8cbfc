"""Scripted outcomes of tools, for the simulator."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bt_exec.model.clock import Duration

USUAL: Any = ...
"""In a script, `...` stands for what the tool does when it has no script."""


@dataclass(frozen=True)
class After:
    """The attempt takes this long, and then has this outcome. Past its timeout it is unknown."""

    delay: Duration
    outcome: Any = USUAL


@dataclass(frozen=True, kw_only=True)
class Unknown:
    """No answer comes back. `landed` says whether the call happened, and `result` with what."""

    landed: bool = False
    result: Any = USUAL


@dataclass(frozen=True)
class Attempted:
    """One attempt that reached a simulated tool, and whether it took effect there."""

    time: datetime
    run: str
    tool: str
    key: str
    arguments: Any
    landed: bool
