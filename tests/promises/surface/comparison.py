"""Which differences between two snapshots would break a program, and which only add."""

import ast
from dataclasses import dataclass, field

REQUIRED = ", required"


@dataclass
class Changes:
    breaks: list[str] = field(default_factory=list)
    additions: list[str] = field(default_factory=list)

    def __bool__(self):
        return bool(self.breaks or self.additions)

    def __str__(self):
        parts = {"BREAKS programs that work today:": self.breaks, "Adds:": self.additions}
        return "\n".join("\n  ".join([title, *lines]) for title, lines in parts.items() if lines)


def compare(before, after):
    old, new, changes = _facts(before), _facts(after), Changes()
    for subject, was in old.items():
        if subject not in new:
            changes.breaks.append(f"removed: {was}")
        elif (now := new[subject]) != was:
            problems = [*_problems(was.removeprefix(subject), now.removeprefix(subject))]
            changes.breaks += [f"changed: {subject}: {problem}" for problem in problems]
            changes.additions += [] if problems else [f"widened: {now}"]
    for subject, now in new.items():
        if subject not in old:
            is_a_burden = now.endswith(REQUIRED) and now.partition("  ")[0] in old
            (changes.breaks if is_a_burden else changes.additions).append(f"new: {now}")
    return changes


def _facts(text):
    return {_subject(line): line for line in text.splitlines() if line and line[0] != "#"}


def _subject(line):
    """The part that says what a line is about. The rest may change without removing it."""
    if "  " in line:
        return line.removesuffix(REQUIRED)
    return line.partition("(")[0].partition(": '")[0]


def _problems(was, now):
    if was.startswith("(") and now.startswith("("):
        yield from _signature_problems(_parameters(was), _parameters(now))
    elif was.startswith(": ") and now.startswith(": "):
        yield from _lost_choices("it", was[2:], now[2:])
    elif was != REQUIRED:
        yield "it is now required" if now == REQUIRED else f"was '{was}', and is now '{now}'"


@dataclass
class _Parameter:
    position: int | None
    is_named: bool
    default: str | None
    choices: str


def _parameters(signature):
    """By name, or by position for those whose names no caller can use."""
    given = ast.parse(f"def f{signature}: ...").body[0].args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    found = {
        each.arg: _Parameter(
            positional.index(each) if each in positional else None,
            each not in given.posonlyargs,
            default and ast.unparse(default),
            ast.unparse(each.annotation) if each.annotation else "",
        )
        for each, default in zip(positional + given.kwonlyargs, defaults, strict=True)
    }
    if given.vararg:
        found["*"] = _Parameter(len(positional), False, "()", "")
    if given.kwarg:
        found["**"] = _Parameter(None, True, "{}", "")
    return found


def _signature_problems(old, new):
    unmatched = dict(new)
    for name, was in old.items():
        in_its_place = (each for each, now in new.items() if now.position == was.position)
        now = unmatched.pop(name if was.is_named or name == "*" else next(in_its_place, ""), None)
        if now is None:
            yield f"{name} is gone"
            continue
        if was.position is not None and now.position != was.position:
            yield f"{name} has lost its position"
        if was.is_named and not now.is_named:
            yield f"{name} can no longer be given by name"
        if was.default is not None and now.default != was.default:
            yield f"the default of {name} was {was.default}, and is {now.default or 'gone'}"
        if now.choices:
            yield from _lost_choices(name, was.choices, now.choices)
    yield from (f"{name} is new and required" for name, p in unmatched.items() if p.default is None)


def _lost_choices(name, was, now):
    lost = [choice for choice in was.split(" | ") if choice not in now.split(" | ")]
    yield from (f"{name} can no longer be {choice or 'anything else'}" for choice in lost)
