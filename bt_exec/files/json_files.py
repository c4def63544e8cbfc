"""JSON that people keep in files: no digit is lost, and a fault says where it is."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bt_exec.model.cloudevent import TOO_MANY_DIGITS, exact_number, not_json
from bt_exec.model.errors import Error, brief

LARGEST_FILE = 64 * 1024 * 1024

Members = list[tuple[str, Any]]


def read(path: Path, newest_format: int) -> Any:
    """One of our files, without its `format`. An error leaves it to the caller to name the file."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Error(f"it cannot be read: {error.strerror}") from None
    if len(raw) > LARGEST_FILE:
        raise Error("it is over 64 MiB")
    content = parsed(raw, _each_once)
    if isinstance(content, dict):
        require_readable(content.pop("format", 1), newest_format)
    return content


def require_readable(format: object, newest: int) -> None:
    if type(format) is not int or format < 1:
        raise Error(f"its format is {brief(repr(format), 40)}, which is no number of a format")
    if format > newest:
        raise Error(
            f"it has format {format}, from a newer release; this one reads up to {newest}. "
            "Upgrade bt-exec."
        )


def parsed(text: str | bytes, as_object: Callable[[Members], object] | None = None) -> Any:
    """Bytes may be UTF-8 or UTF-16, with a BOM. NaN is let through, for the caller to judge."""
    try:
        return json.loads(text, parse_float=exact_number, object_pairs_hook=as_object)
    except json.JSONDecodeError as error:
        raise Error(not_json(error)) from None
    except UnicodeDecodeError as error:
        raise Error(f"not {error.encoding.upper()} at byte {error.start + 1}") from None
    except RecursionError:
        raise Error("not JSON: it is nested too deep") from None
    except (ValueError, ArithmeticError):
        raise Error(f"not JSON: {TOO_MANY_DIGITS}") from None


def _each_once(pairs: Members) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise Error(f"'{brief(name, 60)}' is given twice in one object")
        members[name] = value
    return members
