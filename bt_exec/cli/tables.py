"""Tables that are printed as their rows come. No cell is ever cut short."""

import os
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from bt_exec.views.text import printable

if TYPE_CHECKING:
    from rich.console import Console

MEASURED_ROWS = 500
WIDEST_COLUMN = 40
NARROWEST_WRAP = 30
GAP = "  "

_STATUS_STYLES = {"succeeded": "green", "failed": "red", "cancelled": "dim"}
_STATUS_STYLES |= dict.fromkeys(("waiting", "suspended"), "yellow")
_STATUS_STYLES |= dict.fromkeys(("in_doubt", "parked"), "bold red")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The first rows set the widths. On a terminal the last column wraps, between words."""
    texts = (["-" if cell is None else printable(str(cell)) for cell in row] for row in rows)
    first = list(islice(texts, MEASURED_ROWS))
    if not first:
        if empty:
            print(empty)
        return
    layout = _Layout(headings, first)
    print(layout.line(headings, ["bold"] * len(headings)))
    for row in chain(first, texts):
        styles = [
            _STATUS_STYLES.get(cell, "") if heading == "STATUS" else ""
            for heading, cell in zip(headings, row, strict=True)
        ]
        print(layout.line(row, styles))


class _Layout:
    def __init__(self, headings: Sequence[str], rows: list[list[str]]) -> None:
        self._terminal = _terminal()
        columns = list(zip(headings, *rows, strict=True))[:-1]
        self._widths = [min(max(map(_width, column)), WIDEST_COLUMN) for column in columns]
        self._indent = sum(self._widths) + len(GAP) * len(self._widths)
        self._screen = self._terminal.width if self._terminal else 0

    def line(self, cells: Sequence[str], styles: Sequence[str]) -> str:
        start = "".join(
            self._styled(cell, style) + " " * (width - _width(cell)) + GAP
            for cell, style, width in zip(cells, styles, self._widths, strict=False)
        )
        last = self._wrapped(cells[-1])
        if last.startswith("\n") and start.isspace():
            start, last = "", last[1:]
        return (start + self._styled(last, styles[-1])).rstrip()

    def _wrapped(self, text: str) -> str:
        indent = self._indent
        if not self._terminal or indent + len(text) <= self._screen:
            return text
        below = self._screen - indent < NARROWEST_WRAP
        indent = 2 * len(GAP) if below else indent
        width = max(self._screen - indent, NARROWEST_WRAP)
        lines = textwrap.wrap(
            text, width, subsequent_indent=GAP, break_long_words=False, break_on_hyphens=False
        )
        return f"\n{' ' * indent}".join(["", *lines] if below else lines)

    def _styled(self, text: str, style: str) -> str:
        terminal = self._terminal
        if not (style and terminal and terminal.color_system) or terminal.no_color:
            return text
        return terminal.get_style(style).render(text)


# These two load rich only when it has something to add, as it is slow to load.
def _terminal() -> "Console | None":
    if not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")):
        return None
    from rich.console import Console

    console = Console()
    return console if console.is_terminal else None


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
