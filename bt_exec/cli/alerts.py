"""Shows the executive's warnings, such as a call in doubt or a parked run, in plain words."""

import logging

from bt_exec.cli.output import warn
from bt_exec.views.wording import sentence


class _Alerts(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case (str(run), str(kind), dict(data)):
                warn(f"warning: {run}: {sentence(kind, data)}")
            case _:
                warn(f"warning: {record.getMessage()}")


def show_alerts() -> None:
    logger = logging.getLogger("bt_exec")
    logger.addHandler(_Alerts(logging.WARNING))
    logger.propagate = False
