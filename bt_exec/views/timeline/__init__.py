"""A plot of modes, calls, waits, switches and values of the world over time.

the ledger -> spans and curves -> plot
"""

import os
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.errors import DefinitionError, Error, needs_extra
from bt_exec.query.records import Records
from bt_exec.query.rows import Run
from bt_exec.views.diagram.picture import write
from bt_exec.views.subject import find_run
from bt_exec.views.text import counted
from bt_exec.views.timeline.curves import Panel, Values, panels_of
from bt_exec.views.timeline.spans import Span, spans_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Timeline", "timeline"]

_ENDINGS = (".png", ".svg", ".pdf")


class Timeline:
    """Shows itself in a notebook, and saves. Only its picture needs matplotlib."""

    def __init__(self, spans: list[Span], panels: Sequence[Panel] = ()) -> None:
        self._spans, self._panels = spans, panels

    def rows(self) -> list[dict[str, Any]]:
        """A flat record for each bar or mark, in the order of their starts."""
        return [asdict(span) for span in self._spans]

    @cached_property
    def figure(self) -> "Figure":
        """matplotlib's. What you change in it shows when the timeline is shown or saved."""
        with needs_extra("notebook"):
            from bt_exec.views.timeline.plot import figure_of
        return figure_of(self._spans, self._panels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file's ending chooses the format: .png, .svg or .pdf."""
        if (ending := Path(path).suffix.lower()) not in _ENDINGS:
            raise DefinitionError(f"cannot plot to '{path}'. End it in .png, .svg or .pdf.")
        write(Path(path), self._rendered(ending[1:]))

    def __repr__(self) -> str:
        kinds = [span.kind for span in self._spans]
        runs, calls = counted(kinds.count("run"), "run"), counted(kinds.count("call"), "attempt")
        return f"A timeline of {runs} and {calls}"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        try:
            picture = b64encode(self._rendered("png")).decode()
        except Error as error:
            return {"text/plain": f"{self!r}. There is no picture: {error}"}
        return {"image/png": picture, "text/plain": repr(self)}

    def _rendered(self, format: str) -> bytes:
        figure = self.figure
        from bt_exec.views.timeline.plot import rendered

        return rendered(figure, format)


def timeline(subject: Run | Records, run: str | None = None, /, *, values: Values = ()) -> Timeline:
    """Of a run, or of a simulator, executive or store: all its runs, or the one that is named.

    `values` are plotted beneath: names in the world such as "pose.x" or "joints[2]", or functions
    of the world. A mapping gives each a label.
    """
    if isinstance(subject, Records) and run is None:
        records = subject
    else:
        records, run = find_run(subject, run, "timeline")
    spans, panels = spans_of(records, run), panels_of(records, values)
    own = [span for span in spans if span.run]
    times = [time for span in (own if run else spans) for time in (span.start, span.end)]
    if not run:
        times += [time for panel in panels for time in panel.times[:1] + panel.times[-1:]]
        times += [records.now] if isinstance(records, Simulator) else []
    return Timeline(spans, [panel.between(min(times), max(times)) for panel in panels if times])
