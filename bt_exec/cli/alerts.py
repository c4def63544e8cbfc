"""Shows the executive's log on stderr: its warnings, or from the level in BT_EXEC_LOG up."""

import logging
import os
from datetime import UTC, datetime

from bt_exec.cli.exits import WrongCall
from bt_exec.cli.output import warn
from bt_exec.drivers.logs import STOPPED
from bt_exec.model.errors import brief

LOG = "BT_EXEC_LOG"
_LEVELS = ("debug", "info", "warning", "error")


class _Alerts(logging.Handler):
    def __init__(self, *, is_dated: bool) -> None:
        super().__init__()
        self._is_dated = is_dated

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "kind", None) == STOPPED:
            return  # The command says so itself, as it leaves.
        line = f"{record.levelname.lower()}: {record.getMessage()}"
        if self._is_dated:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = f"{time.replace('+00:00', 'Z')} {line}"
        warn(line)


def show_alerts() -> None:
    level = os.environ.get(LOG, "")
    if level and level.lower() not in _LEVELS:
        raise WrongCall(f"{LOG} is '{brief(level, 40)}'. Use one of: {', '.join(_LEVELS)}.")
    logger = logging.getLogger("bt_exec")
    logger.setLevel(level.upper() or logging.WARNING)
    logger.addHandler(_Alerts(is_dated=bool(level)))
    logger.propagate = False
