"""Spans as a matplotlib figure. It uses no pyplot, so it needs no screen and keeps no state."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO
from typing import Any

from matplotlib import dates, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bt_exec.views.diagram.looks import BANDS, FAINT_INK, INK, MARKS
from bt_exec.views.diagram.model import Layer, Status
from bt_exec.views.subject import for_key
from bt_exec.views.text import counted, moment
from bt_exec.views.timeline import lettering
from bt_exec.views.timeline.spans import OPEN, Span

MOST_RUN_LANES = 30
MOST_LANES = 60
LONGEST_IN_SECONDS = timedelta(minutes=10)
_WIDTH, _LANE, _MARGINS, _DPI = 9, 0.3, 1.4, 100
_ORDER = ("reflex", "restart", "run", "mode", "switch", "call", "wait")
_LABELS = {"reflex": "reflex {}", "mode": "mode {}", "switch": "{}: fallback", "wait": "wait: {}"}

Place = Callable[[datetime], float]


@dataclass(frozen=True)
class Ink:
    """A bar from start to end, and a marker at the end of a call or the start of anything else.

    `rise` moves it up within a lane that a whole run shares.
    """

    meaning: str
    colour: str
    height: float
    marker: str = "|"
    hatch: str | None = None
    rise: float = 0


_INKS = {
    "run": Ink("run", "#cbd5e1", 0.16),
    "reflex": Ink("reflex holds", BANDS[Layer.REFLEX].head, 0.5, hatch="xxxx"),
    "restart": Ink("restart", INK, 0, "*"),
    "wait": Ink("waits", "#8492a6", 0.36, hatch="////", rise=-0.26),
    "switch": Ink("fallback has control", BANDS[Layer.FALLBACK].head, 0.4, ">", "\\\\\\\\"),
}
_MODES = {
    layer.value: Ink(f"mode {layer}", BANDS[layer].head, 0.16)
    for layer in (Layer.NONE, Layer.DETERMINISTIC, Layer.AGENT, Layer.HYBRID, Layer.HUMAN)
}
_RED = MARKS[Status.FAILED].colour
_ATTEMPTS = {
    "done": Ink("call done", MARKS[Status.SUCCEEDED].colour, 0.08, "o", rise=0.27),
    "busy": Ink("receiver busy", MARKS[Status.RUNNING].colour, 0.08, "v", rise=0.27),
    "refused": Ink("call refused", _RED, 0.08, "X", rise=0.27),
    "not sent": Ink("not sent", _RED, 0.08, "s", rise=0.27),
    "stopped": Ink("call stopped", MARKS[Status.STOPPED].colour, 0.08, "P", rise=0.27),
    "unknown": Ink("outcome unknown", MARKS[Status.IN_DOUBT].colour, 0.08, "D", rise=0.27),
    OPEN: Ink("in flight", FAINT_INK, 0.08, ".", rise=0.27),
}


def figure_of(spans: Sequence[Span]) -> Figure:
    """A few runs get a lane each. One, or many, get a lane for each mode, tool, wait and switch."""
    runs = [span for span in spans if span.kind == "run"]
    is_by_run = 1 < len(runs) <= MOST_RUN_LANES
    lanes = _lanes_by_run(spans) if is_by_run else _lanes_by_name(spans)
    size = _WIDTH, _MARGINS + _LANE * (1.3 if is_by_run else 1) * max(len(lanes), 1)
    figure = Figure(figsize=size, dpi=_DPI, layout="constrained", facecolor="white")
    axes = figure.add_subplot(facecolor="white")
    _frame(axes, [label for label, _ in lanes], _title(runs))
    if spans:
        place = _time_axis(axes, spans)
        by_ink: dict[Ink, list[tuple[int, Span]]] = defaultdict(list)
        for number, (_, members) in enumerate(lanes):
            for span in members:
                by_ink[_ink(span)].append((number, span))
        inks = sorted(by_ink, key=[*_INKS.values(), *_MODES.values(), *_ATTEMPTS.values()].index)
        samples = [_paint(axes, ink, by_ink[ink], place, is_by_run) for ink in inks]
        where: dict[str, Any] = {"loc": "outside lower center", "ncols": 6, "frameon": False}
        figure.legend(samples, [ink.meaning for ink in inks], fontsize=8, labelcolor=INK, **where)
    else:
        axes.set_xticks([])
    return figure


def rendered(figure: Figure, format: str) -> bytes:
    """The same bytes each time, with an SVG's text kept as text."""
    file, undated = BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bt_exec"}):
        figure.savefig(file, format=format, metadata=undated.get(format))
    return file.getvalue()


def _lanes_by_name(spans: Sequence[Span]) -> list[tuple[str, list[Span]]]:
    lanes: dict[tuple[int, str], list[Span]] = defaultdict(list)
    for span in spans:
        lanes[_ORDER.index(span.kind), _LABELS.get(span.kind, "{}").format(span.name)].append(span)
    ordered = [(label, lanes[rank, label]) for rank, label in sorted(lanes, key=lambda k: k[0])]
    if len(rest := ordered[MOST_LANES - 1 :]) > 1:
        ordered[MOST_LANES - 1 :] = [(f"{len(rest):,} others", [s for _, of in rest for s in of])]
    return ordered


def _lanes_by_run(spans: Sequence[Span]) -> list[tuple[str, list[Span]]]:
    of_run: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        of_run[span.run].append(span)
    lanes = _lanes_by_name(of_run.pop(None, []))
    return lanes + [(_run_label(members), members) for members in of_run.values()]


def _run_label(spans: Sequence[Span]) -> str:
    run = spans[0]
    modes = [span.name for span in spans if span.kind == "mode"][:1]
    return f"{run.key or run.name}: {', '.join([*modes, run.outcome.replace('_', ' ')])}"


def _title(runs: Sequence[Span]) -> str:
    if len(runs) != 1:
        return counted(len(runs), "run")
    [run] = runs
    return run.name + for_key(run.name, run.key)


def _ink(span: Span) -> Ink:
    if span.kind == "call":
        return _ATTEMPTS.get(span.outcome, _ATTEMPTS["unknown"])
    return _MODES.get(span.name, _INKS["run"]) if span.kind == "mode" else _INKS[span.kind]


def _frame(axes: Axes, labels: list[str], title: str) -> None:
    legible, style = lettering.legible, lettering.style()
    axes.set_title(legible(title), loc="left", color=INK, fontsize=12, **style)
    axes.set_yticks(range(len(labels)), [*map(legible, labels)], **style)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    for number in range(0, len(labels), 2):
        axes.axhspan(number - 0.5, number + 0.5, color="#f4f6f9", linewidth=0, zorder=0)
    axes.tick_params(length=0, labelsize=9, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color="#e2e7ee")
    axes.set_axisbelow(True)


def _time_axis(axes: Axes, spans: Sequence[Span]) -> Place:
    """Seconds from the start if it is short, and the time of day if it is long."""
    of_runs = [span for span in spans if span.run] or spans
    is_one_run = len({span.run for span in of_runs}) == 1
    start = min(span.start for span in (of_runs if is_one_run else spans))
    end = max(span.end for span in spans)
    is_short = end - start <= LONGEST_IN_SECONDS
    origin = start if is_short else dates.num2date(0, UTC)  # type: ignore[no-untyped-call]
    unit = timedelta(seconds=1) if is_short else timedelta(days=1)
    if not is_short:
        axes.xaxis_date(UTC)
        locator = dates.AutoDateLocator(tz=UTC)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=UTC))  # type: ignore[no-untyped-call]
    label = f"seconds from {moment(start)} UTC" if is_short else "UTC"
    axes.set_xlabel(label, fontsize=9, color=FAINT_INK)
    margin = (end - start) / 50 or timedelta(seconds=1)
    axes.set_xlim((start - origin - margin) / unit, (end - origin + margin) / unit)
    return lambda time: (time - origin) / unit


def _paint(
    axes: Axes, ink: Ink, spans: list[tuple[int, Span]], place: Place, is_by_run: bool
) -> Any:
    """One collection for all the spans of an ink. Returns its sample for the legend."""
    half, is_call = ink.height / 2, ink in _ATTEMPTS.values()
    rise = ink.rise if is_by_run else 0
    rows = [(place(span.start), place(span.end), lane - rise) for lane, span in spans]
    corners = [
        [(left, y - half), (right, y - half), (right, y + half), (left, y + half)]
        for left, right, y in rows
        if left < right
    ]
    fill = "none" if ink.hatch else ink.colour
    bars = PolyCollection(corners, facecolor=fill, edgecolor=ink.colour, linewidth=0.6, zorder=2)
    bars.set_hatch(ink.hatch or "")
    axes.add_collection(bars, autolim=False)
    # Bars alone would hide whatever took no time, which in a simulation is most things.
    xs, ys = [row[1 if is_call else 0] for row in rows], [row[2] for row in rows]
    size, edge = (7, 2.5) if ink.marker == "|" else (8 if ink.marker in "*>" else 5, 0.5)
    marks = axes.plot(xs, ys, ink.marker, color=ink.colour, markersize=size, mew=edge, zorder=3)
    return marks[0] if is_call or not ink.height else bars
