"""Everything a command prints goes through here, so that users' text stays text."""

import io
import json
import shlex
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from datetime import datetime
from typing import Any

from bt_exec.cli.options import OnTemporal
from bt_exec.views.text import printable


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(line: str = "") -> None:
    print(printable(line))


def warn(line: str) -> None:
    """One write, as several threads warn. Nobody listening is no reason to stop working."""
    with suppress(OSError):
        sys.stderr.write(f"{printable(line)}\n")


def print_json(rows: Iterable[Any]) -> None:
    """Each row is a dataclass with slots. The output is ASCII, so it is safe on any terminal."""
    encode = json.JSONEncoder(default=_rfc_3339).encode
    for row in rows:
        sys.stdout.write(encode({name: getattr(row, name) for name in row.__slots__}) + "\n")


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
