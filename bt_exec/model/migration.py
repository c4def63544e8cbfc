"""A migration: how what older code stored is brought into line with this code (law 21)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bt_exec.model.errors import DefinitionError, require

Rewrite = Callable[[dict[str, Any]], Mapping[str, Any]]


@dataclass(frozen=True)
class Migration:
    name: str
    tree: str | None
    renames: Mapping[str, str]
    accepts: tuple[str, ...]
    state: Rewrite | None
    signal: Rewrite | None
    world: Rewrite | None

    def __post_init__(self) -> None:
        where = f"migration {self.name}"
        for role in ("state", "signal", "world"):
            given = getattr(self, role)
            require(given is None or callable(given), where, role, given, "Give a function.")
        advice = "Map the old path of each node to its new name."
        require(isinstance(self.renames, Mapping), where, "renames", self.renames, advice)
        concerns_runs = self.renames or self.accepts or self.state or self.signal
        if not (concerns_runs or self.world):
            raise DefinitionError(f"{where} changes nothing. Say what it migrates.")
        if concerns_runs and not isinstance(self.tree, str):
            raise DefinitionError(f"{where}: whose runs does it migrate? Give tree= its name.")
        for path, name in self.renames.items():
            require(isinstance(path, str) and "/" in path, where, "a path", path, advice)
            is_name = isinstance(name, str) and name and "/" not in name
            require(is_name, where, f"the new name of {path}", name, "Give the name alone.")
