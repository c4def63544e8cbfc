"""What new code would drop, and the refusal that says which migration would allow it (law 21)."""

import json
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

from bt_exec.model.errors import StoreError
from bt_exec.model.migration import Subject


class Loss(NamedTuple):
    """`successors` are the names that it may have been given. `if_the_same` says when to accept."""

    subject: Subject
    what: str
    successors: Sequence[str] = ()
    if_the_same: str = ""


class DeployRefused(StoreError):
    """Of its `lines`, each remedy is one of code. `taken` are names that migrations have had."""

    def __init__(self, losses: Sequence[Loss], taken: Container[str]) -> None:
        self.lines = ["this code would drop what the store holds, so nothing has been changed."]
        for loss in losses:
            self.lines.append(f"The {loss.subject.kind} {loss.subject.name!r} {loss.what}.")
            for condition, line in remedies(loss, taken):
                self.lines += [f"  {condition}:", f"    {line}"]
        super().__init__("\n".join(self.lines))


def remedies(loss: Loss, taken: Container[str], tree: str | None = None) -> list[tuple[str, str]]:
    subject = _quoted(str(loss.subject))

    def line(title: str, argument: str) -> str:
        title += f" in {tree}" if tree else ""
        names = (title if n == 1 else f"{title} ({n})" for n in count(1))
        name = next(name for name in names if name not in taken)
        of_runs = f"tree={_quoted(tree)}, " if tree else ""
        return f"unit.migration({_quoted(name)}, {of_runs}{argument})"

    found = [
        (
            f"If it is now {new!r}",
            line(f"rename {loss.subject} to {new}", f"renames={{{subject}: {_quoted(new)}}}"),
        )
        for new in loss.successors
    ]
    if loss.if_the_same:
        found += [
            (
                f"If {loss.if_the_same}",
                line(f"accept the change in {loss.subject}", f"accepts={subject}"),
            )
        ]
    return [*found, ("To give that up", line(f"retire {loss.subject}", f"retires={subject}"))]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
