"""Replays recorded tool calls through the real gate, to try rules before enforcing them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from bt_exec.drivers.audit.auditor import Auditor
from bt_exec.drivers.audit.report import Audit
from bt_exec.drivers.simulator import START
from bt_exec.model.errors import Error
from bt_exec.model.unit import Unit


def audit(
    unit: Unit,
    episodes: Iterable[Mapping[str, Any] | str],
    *,
    world: BaseModel | Mapping[str, Any] | None = None,
    start: datetime = START,
) -> Audit:
    """Judge each recorded write in the state that its episode had reached. No tool is called.

    An episode is a dict or a line of JSON. Each begins with `world`, by default the unit's own,
    and at `start` if it gives no time.
    """
    if isinstance(episodes, str | bytes | Mapping) or not isinstance(episodes, Iterable):
        raise Error(
            "audit: give the episodes as a list of dicts, or as an open file of JSON Lines."
        )
    auditor, whole = Auditor(unit, world, start), Audit()
    for number, episode in enumerate(episodes, 1):
        whole.add(auditor.judge(episode, number))
    return whole
