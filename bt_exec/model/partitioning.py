"""How a unit's signals divide among partitions. Only a driver with many partitions uses it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bt_exec.model.binding import required_parameters
from bt_exec.model.errors import require
from bt_exec.model.signal import Signal, signal_type


@dataclass(frozen=True)
class Partitioning:
    """Made by `Unit.partition`."""

    by: Callable[[Any], object]
    everywhere: tuple[type[Signal], ...]

    def __post_init__(self) -> None:
        by = self.by
        is_plain = callable(by) and not inspect.iscoroutinefunction(by)
        advice = "Give a plain function that takes the signal and returns a partition's name."
        require(is_plain and len(required_parameters(by)) == 1, "partition", "by", by, advice)
        for signal in self.everywhere:
            signal_type(signal, "partition: everywhere")
