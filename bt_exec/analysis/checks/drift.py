"""How a unit's contracts differ from their snapshot, in words."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from bt_exec.analysis.checks.finding import Finding
from bt_exec.analysis.checks.snapshot import Contracts
from bt_exec.model.errors import brief

LONGEST_VALUE = 120
MOST_EDITS = 3
_VERSIONED = ("instructions", "takes", "answers", "arguments", "result")
_PROSE = ("instructions", "description")


def drift(then: Contracts, now: Contracts) -> Iterator[Finding]:
    for name in sorted(then.keys() | now.keys()):
        if name not in now:
            yield Finding("drift", name, "it is in the snapshot, but no longer declared")
        elif name not in then:
            yield Finding("drift", name, "it is new")
        else:
            yield from _of_contract(name, then[name], now[name])


def _of_contract(name: str, then: dict[str, Any], now: dict[str, Any]) -> Iterator[Finding]:
    for change in _changes(then, now, ""):
        yield Finding("drift", name, change)
    changed = [term for term in _VERSIONED if any(_changes(then.get(term), now.get(term), term))]
    if changed and then.get("version") == now["version"]:
        message = f"its {' and '.join(changed)} changed, but its version is still {now['version']}"
        yield Finding("version", name, f"{message}. Give it a new version=.")


def _changes(then: Any, now: Any, path: str) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        # A schema's fields read as arguments.amount, without the word "properties".
        for key in {**then, **now}:
            is_fields = key == "properties" and key in then and key in now
            inner = path if is_fields else f"{path}.{key}".removeprefix(".")
            if key not in now:
                yield f"{inner} is gone; it was {_shown(then[key])}"
            elif key not in then:
                yield f"{inner} is new: {_shown(now[key])}"
            else:
                yield from _changes(then[key], now[key], inner)
    elif json.dumps(then) == json.dumps(now):
        return
    elif path in _PROSE and _are_names(then) and _are_names(now):
        yield f"{path}: {_edits(' '.join(then).split(), ' '.join(now).split())}"
    elif _are_names(then) and _are_names(now) and set(then) != set(now):
        lost, gained = [n for n in then if n not in now], [n for n in now if n not in then]
        parts = [f"{verb} {_shown(n)}" for verb, n in (("lost", lost), ("gained", gained)) if n]
        yield f"{path} {' and '.join(parts)}"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from _changes(*pair, f"{path}[{index}]")
    else:
        yield f"{path} was {_shown(then)}, and is now {_shown(now)}"


def _edits(then: list[str], now: list[str]) -> str:
    edits = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, then, now).get_opcodes():
        old, new = _shown(" ".join(then[start:end])), _shown(" ".join(now[new_start:new_end]))
        words = {
            "replace": f"{old} became {new}",
            "delete": f"lost {old}",
            "insert": f"gained {new}",
        }
        edits += [words[kind]] if kind in words else []
    more = [f"and {len(edits) - MOST_EDITS} more"] if len(edits) > MOST_EDITS else []
    return "; ".join(edits[:MOST_EDITS] + more) or "the spacing changed"


def _are_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _shown(value: object) -> str:
    return brief(json.dumps(value, ensure_ascii=False), LONGEST_VALUE)
