"""Scenario files: JSON with a step on each line, and faults that say where they are."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from bt_exec.model.errors import DefinitionError, Error, brief

FORMAT = 1
MOST_FAULTS_SHOWN = 5


def as_text(fields: dict[str, Any]) -> str:
    members = [f'"format": {FORMAT}']
    for name, value in fields.items():
        text = _line(value)
        if name == "steps":
            text = _block("[]", [_line(step) for step in value], "  ")
        elif isinstance(value, dict):
            text = _block("{}", [f"{_line(k)}: {_line(v)}" for k, v in value.items()], "  ")
        members.append(f'"{name}": {text}')
    return _block("{}", members, "") + "\n"


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turn pydantic's complaints into one error that gives the place of each."""
    try:
        yield
    except ValidationError as error:
        faults = [_fault(fault) for fault in error.errors(include_url=False)]
        if (more := len(faults) - MOST_FAULTS_SHOWN) > 0:
            faults[MOST_FAULTS_SHOWN:] = [f"and {more} more"]
        raise DefinitionError(f"{where}: " + "; ".join(faults)) from None
    except (ValueError, Error) as error:
        raise DefinitionError(f"{where}: {error}") from None


def _fault(fault: Any) -> str:
    place, parts = list(fault["loc"]), []
    if place[:1] == ["steps"] and len(place) > 1:
        parts = [f"step {place[1] + 1}" + "".join(f" ({kind})" for kind in place[2:3])]
        place = place[3:]
    if place:
        parts.append(brief(".".join(str(p + 1) if isinstance(p, int) else p for p in place), 80))
    message = {
        "extra_forbidden": "there is no such field",
        "missing": "it is missing",
        "union_tag_not_found": "'do' is missing",
        "model_type": "expected an object",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if fault["type"] == "union_tag_invalid":
        message = "'do' is '{tag}', not one of {expected_tags}".format(**fault["ctx"])
    return ": ".join([*parts, brief(message, 250)])


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _block(brackets: str, lines: list[str], indent: str) -> str:
    inside = ",".join(f"\n{indent}  {line}" for line in lines)
    return f"{brackets[0]}{inside}\n{indent}{brackets[1]}"
