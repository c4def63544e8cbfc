"""What docs/reference.md declares public. It is the one list of classes' members."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs" / "reference.md"
MODULES = ("temporal", "strategies", "adapters", "adapters.gymnasium", "testing", "sdk")


def names():
    """Each public name, as it is written after `bt_exec.`."""
    found = set()
    for purpose, listed in _rows("Names"):
        module = re.search(r"`bt_exec\.([\w.]+)`", purpose)
        found |= {f"{module[1]}.{name}" if module else name for name in _code(listed)}
    return found


def members():
    """The public members of each class or result that has any."""
    found = {}
    for owners, listed in _rows("Members"):
        for owner in _code(owners):
            found.setdefault(owner, []).extend(_code(listed))
    return found


def not_constructed():
    return {name for owners, _ in _rows("Members") for name in re.findall(r"`([^`]+)` †", owners)}


def _rows(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| (.*?) \| (.*) \|$", section, re.M)


def _code(text):
    return re.findall(r"`([^`]+)`", text)
