"""`bt.explain`: a run's story, as text that a notebook shows."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from bt_exec.model.errors import require
from bt_exec.query.records import Records
from bt_exec.query.rows import Run
from bt_exec.views import explanation
from bt_exec.views.subject import find_run, heading_of
from bt_exec.views.text import moment, printable

LATEST_STEPS = 100
WIDTH = 100


class Story:
    def __init__(self, run: Run, lines: Sequence[explanation.Line]) -> None:
        self._run, self._lines = run, lines

    def __repr__(self) -> str:
        return "\n".join([printable(heading_of(self._run)), *self._rows()])

    def _rows(self) -> Iterator[str]:
        """A day or a time is shown only where it changes."""
        last_day = last_time = ""
        for line in self._lines:
            day, _, time = moment(line.time).partition(" ") if line.time else (last_day, "", "now")
            if day != last_day:
                yield f"{day} (UTC)"
            margin = f"{'' if (day, time) == (last_day, last_time) else time:<8}  "
            last_day, last_time = day, time
            indent = " " * (len(margin) + 2)
            yield from wrap(
                printable(line.text), WIDTH, initial_indent=margin, subsequent_indent=indent
            )


def explain(
    subject: Run | Records, run: str | None = None, /, *, last: int | None = LATEST_STEPS
) -> Story:
    """Why a run took its mode, and what became of each call, as `bt-exec explain` tells it.

    Of a long run it tells the start, the mode, the last turning points and the `last` steps.
    None tells all.
    """
    is_right = last is None or (type(last) is int and last > 0)
    require(is_right, "explain", "last", last, "Give 1 or more, or None.")
    records, id = find_run(subject, run, "explain")
    found = records.run(id)
    return Story(found, list(explanation.explain(records, found.id, last=last)))
