"""Everything a command prints goes through here, so that users' text stays text."""

import io
import json
import logging
import shlex
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from datetime import datetime
from typing import Any

from bt_exec.cli.options import OnTemporal
from bt_exec.views.text import printable


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Libraries log, and Python reports, exceptions that may quote a signal.
    if logging.lastResort:
        logging.lastResort.setFormatter(_PrintableFormatter())
    sys.excepthook = lambda _, error, __: _report(error)
    threading.excepthook = lambda hook: _report(hook.exc_value)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(super().format(record))


def _report(error: BaseException | None) -> None:
    if error and not isinstance(error, SystemExit):
        sys.stderr.write(printable_lines("".join(traceback.format_exception(error))))


def say(line: str = "") -> None:
    print(printable(line))


def warn(line: str) -> None:
    """One write, as several threads warn. Nobody listening is no reason to stop working."""
    with suppress(OSError):
        sys.stderr.write(f"{printable(line)}\n")


def print_json(rows: Iterable[Any]) -> None:
    """Each row is a dict or a dataclass with slots. The output is ASCII, safe on any terminal."""
    encode = json.JSONEncoder(default=_rfc_3339).encode
    for row in rows:
        fields = row if isinstance(row, dict) else {n: getattr(row, n) for n in row.__slots__}
        sys.stdout.write(encode(fields) + "\n")


def keeping_stdout_clean(as_json: bool) -> AbstractContextManager[object]:
    """While this lasts, what the application prints cannot get in among the JSON."""
    return redirect_stdout(sys.stderr) if as_json else nullcontext()


def command_line(*words: object) -> str:
    line = ["bt-exec"]
    for word in words:
        if isinstance(word, OnTemporal):
            line[-1:] = word.words()  # In place of the --db before it.
        else:
            line.append(str(word))
    return shlex.join(line)


def _rfc_3339(time: datetime) -> str:
    return time.isoformat(timespec="microseconds").replace("+00:00", "Z")
