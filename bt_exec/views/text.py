"""Stored values as text that is safe to show: what users wrote can never drive a terminal."""

import json
import unicodedata
from contextlib import suppress
from datetime import datetime

from bt_exec.model.errors import brief

LONGEST_VALUE = 200
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """One line, with control and direction characters spelled as escapes."""
    return text if text.isprintable() else "".join(map(_visible, text))


def shown(value: object) -> str:
    """A JSON value, briefly. An object reads as `name=value, name=value`."""
    if isinstance(value, dict) and value:
        return brief(", ".join(f"{k}={_scalar(v)}" for k, v in value.items()), 2 * LONGEST_VALUE)
    return _scalar(value)


def content_of(signal: str) -> str:
    """A sentence on the data of a CloudEvent, if it has any that can be read."""
    with suppress(ValueError, AttributeError, RecursionError):
        if data := json.loads(signal, parse_float=str).get("data"):
            return f"It says: {shown(data)}."
    return ""


def as_written(value: object) -> str:
    """A JSON value, whole."""
    return json.dumps(value, ensure_ascii=False)


def moment(time: datetime | str) -> str:
    """To the second. Every time in the ledger is in UTC."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return time.replace(tzinfo=None).isoformat(" ", "seconds")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _scalar(value: object) -> str:
    if isinstance(value, str) and value and not any(mark in value for mark in ' ,="'):
        return brief(value, LONGEST_VALUE)
    return brief(json.dumps(value, ensure_ascii=False, default=str), LONGEST_VALUE)


def _visible(character: str) -> str:
    if character.isprintable() or character in _JOINERS or unicodedata.category(character) == "Zs":
        return character
    return character.encode("unicode_escape").decode()
