"""Tables that are printed as their rows come. No cell is ever cut short."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from bt_exec.views.text import printable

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
        # Imported here, as rich is slow to load and --json has no use for it.
        from rich.cells import cell_len
        from rich.console import Console

        self._console, self._measure = Console(), cell_len
        self._is_terminal = self._console.is_terminal
        columns = list(zip(headings, *rows, strict=True))[:-1]
        self._widths = [min(max(map(cell_len, column)), WIDEST_COLUMN) for column in columns]
        self._indent = sum(self._widths) + len(GAP) * len(self._widths)
        self._screen = self._console.width

    def line(self, cells: Sequence[str], styles: Sequence[str]) -> str:
        start = "".join(
            self._styled(cell, style) + " " * (width - self._measure(cell)) + GAP
            for cell, style, width in zip(cells, styles, self._widths, strict=False)
        )
        last = self._wrapped(cells[-1])
        if last.startswith("\n") and start.isspace():
            start, last = "", last[1:]
        return (start + self._styled(last, styles[-1])).rstrip()

    def _wrapped(self, text: str) -> str:
        indent = self._indent
        if not self._is_terminal or indent + len(text) <= self._screen:
            return text
        below = self._screen - indent < NARROWEST_WRAP
        indent = 2 * len(GAP) if below else indent
        width = max(self._screen - indent, NARROWEST_WRAP)
        lines = textwrap.wrap(
            text, width, subsequent_indent=GAP, break_long_words=False, break_on_hyphens=False
        )
        return f"\n{' ' * indent}".join(["", *lines] if below else lines)

    def _styled(self, text: str, style: str) -> str:
        console = self._console
        if not (style and self._is_terminal and console.color_system) or console.no_color:
            return text
        return console.get_style(style).render(text)
