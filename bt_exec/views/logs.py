"""Words the records of the logger `bt_exec`, for whichever handlers the program has."""

import logging

from bt_exec.views.text import printable
from bt_exec.views.wording import sentence


def in_words(record: logging.LogRecord) -> bool:
    """A filter. Each message becomes one line, so that users' text cannot pass for another."""
    match record.args:
        case (str(where), str(kind), dict(data)):
            message = f"{where}: {sentence(kind, data)}"
        case _:
            message = record.getMessage()
    record.msg, record.args = printable(message), ()
    # So that a format may name them, whatever the record is about.
    for name in ("unit", "run", "kind", "seq"):
        vars(record).setdefault(name, None)
    return True
