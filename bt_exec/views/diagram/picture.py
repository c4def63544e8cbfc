"""What `bt.draw` returns: something that shows itself, prints and saves."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from bt_exec.model.errors import DefinitionError, Error
from bt_exec.views.diagram import dot, lettering, mermaid, placement, svg, terminal
from bt_exec.views.diagram.columns import columns_of
from bt_exec.views.diagram.model import Figure
from bt_exec.views.diagram.rendering import render

PNG_DPI = 144
_MOST_PIXELS_A_SIDE, _MOST_PIXELS = 32_000, 12_000_000


class Picture(ABC):
    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def dot(self) -> str: ...

    @abstractmethod
    def mermaid(self) -> str: ...

    @abstractmethod
    def svg(self) -> str: ...

    @abstractmethod
    def png(self) -> bytes: ...

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file's ending chooses the format: .svg, .png, .dot or .mmd."""
        formats: dict[str, Callable[[], str | bytes]]
        formats = {".svg": self.svg, ".png": self.png, ".dot": self.dot, ".mmd": self.mermaid}
        file = Path(path)
        if (make := formats.get(file.suffix.lower())) is None:
            raise DefinitionError(f"cannot draw to '{file}'. End it in .svg, .png, .dot or .mmd.")
        write(file, make())

    def __repr__(self) -> str:
        return str(self)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        try:
            return {"image/svg+xml": self.svg(), "text/plain": str(self)}
        except Error as error:
            return {"text/plain": f"{self}\n\nThere is no picture: {error}"}


class Diagram(Picture):
    """One or more trees, each beneath the last."""

    def __init__(self, figures: Sequence[Figure], *, legend: bool = True) -> None:
        self.figures = tuple(figures)
        self._has_legend = legend

    def __str__(self) -> str:
        return "\n\n".join(map(terminal.text_of, self.figures))

    def dot(self) -> str:
        return dot.source_of(self._page, lettering.written)

    def mermaid(self) -> str:
        return mermaid.flowchart_of(self.figures)

    def svg(self) -> str:
        return svg.standalone(svg.svg_of(self._page))

    def png(self) -> bytes:
        page = self._with_legend(placement.place_rows(map(columns_of, self.figures)))
        width, height = page.width + 40, page.height + 40
        most = min(_MOST_PIXELS_A_SIDE / max(width, height), (_MOST_PIXELS / width / height) ** 0.5)
        source = lettering.fitted(partial(dot.source_of, page))
        return render(source, "png", min(PNG_DPI, 72 * most))

    @cached_property
    def _page(self) -> placement.Page:
        return self._with_legend(placement.place(self.figures))

    def _with_legend(self, page: placement.Page) -> placement.Page:
        if self._has_legend:
            placement.add_legend(page)
        return page


def inline_svg(diagram: Diagram) -> str:
    """For a page that has `svg.STYLESHEET` among its own styles."""
    return svg.as_text(svg.svg_of(diagram._page))


def write(file: Path, content: str | bytes) -> None:
    try:
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise Error(f"cannot write {file}: {error.strerror}") from None
