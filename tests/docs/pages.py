"""Reads the manual: its pages, their fenced blocks, and the code in their prose."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md")), ROOT / "notebooks" / "README.md"]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=lambda page: page.relative_to(ROOT).as_posix()
    )


def text_of(page):
    """A page, or a notebook's Markdown."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".md":
        return text
    cells = json.loads(text)["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def blocks(text, language):
    return [code for named, code in FENCE.findall(text) if named == language]


def prose(text):
    return FENCE.sub("", text)


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(text))]


def columns(text):
    """The heading of each column of each table, with the code in that column."""
    for table in re.findall(r"(?:^\|.*\n)+", prose(text), re.MULTILINE):
        heading, _, *rows = [re.split(r"(?<!\\)\|", row)[1:-1] for row in table.splitlines()]
        for number, title in enumerate(heading):
            yield title.strip(), [span for row in rows for span in spans(row[number])]
