"""Words for what a node tells a diagram in `diagram_facts()`."""

from datetime import datetime
from typing import Any

from bt_exec.model.binding import Function, name_of
from bt_exec.model.clock import SECOND, Duration, span
from bt_exec.model.declarations import Reflex
from bt_exec.model.signal import Signal

Facts = dict[str, Any]

_UNITS = (("d", 86_400, 3), ("h", 3_600, 1), ("min", 60, 2))


def in_words(time: Duration | datetime | Function) -> str:
    """A duration as a user gave it, a moment, or the name of a function that gives either."""
    if callable(time):
        return name_of(time, "a computed time")
    if isinstance(time, datetime):
        return time.isoformat(" ", "seconds")
    seconds = span(time, "the time") / SECOND
    for unit, size, least in _UNITS:
        if seconds >= least * size and seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"


def signal_name(signal: type[Signal]) -> str:
    return getattr(signal, "__signal_type__", "") or name_of(signal)


def reflex_facts(reflex: Reflex) -> Facts:
    acts = [f"closes {', '.join(reflex.closes)}"] if reflex.closes else []
    return {
        "family": "reflex",
        "note": ", ".join([*acts, "aborts" if reflex.aborts else "suspends"]),
    }
