"""Replays recorded tool calls through the real gate, to try rules before enforcing them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from bt_exec.analysis.audit.auditor import Auditor
from bt_exec.analysis.audit.reading import File, entries_of, world_of
from bt_exec.analysis.audit.report import Audit
from bt_exec.drivers.simulator.simulator import START
from bt_exec.model.unit import Unit


def audit(
    unit: Unit,
    episodes: File | Iterable[Mapping[str, Any] | str],
    *,
    world: BaseModel | Mapping[str, Any] | File | None = None,
    start: datetime = START,
) -> Audit:
    """Judge each recorded write in the state that its episode had reached. No tool is called.

    `episodes` is a path, an open file, or dicts with `calls` or `messages`. Each episode begins
    with `world`, by default the unit's own, and at `start` if it gives no time.
    """
    auditor, whole = Auditor(unit, world_of(world), start), Audit()
    for entry in entries_of(episodes):
        whole.add(auditor.judge(entry))
    return whole
