"""Spans and curves as a matplotlib figure. With no pyplot it needs no screen and keeps no state."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO
from textwrap import wrap
from typing import Any

from matplotlib import dates, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from bt_exec.views.diagram.looks import BANDS, FAINT_INK, INK, MARKS
from bt_exec.views.diagram.model import Layer, Status
from bt_exec.views.subject import for_key
from bt_exec.views.text import counted, moment
from bt_exec.views.timeline import lettering
from bt_exec.views.timeline.curves import Panel
from bt_exec.views.timeline.spans import OPEN, Span

MOST_RUN_LANES = 30
MOST_LANES = 60
MOST_LARGE_MARKS = 40
LONGEST_IN_SECONDS = timedelta(minutes=10)
_WIDTH, _LANE, _MARGINS, _DPI = 9, 0.3, 1.4, 100
_ORDER = ("reflex", "restart", "run", "mode", "switch", "repair", "call", "wait")
_LABELS = {
    "reflex": "reflex {}",
    "mode": "mode {}",
    "switch": "{}: fallback",
    "repair": "{}: repair",
    "wait": "wait: {}",
}
_PANEL, _GRID = 1.1, "#e2e7ee"
_CURVE_COLOURS = (INK, *(f"C{n}" for n in (0, 2, 3, 9, 5, 6, 8, 7, 1)))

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
    "repair": Ink("command repaired", "#7c3aed", 0, "^", rise=0.27),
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


def figure_of(spans: Sequence[Span], panels: Sequence[Panel] = ()) -> Figure:
    """A few runs get a lane each. One, or many, get a lane for each mode, tool, wait and switch."""
    runs = [span for span in spans if span.kind == "run"]
    is_by_run = 1 < len(runs) <= MOST_RUN_LANES
    lanes = _lanes_by_run(spans) if is_by_run else _lanes_by_name(spans)
    heights = [_LANE * (1.3 if is_by_run else 1) * max(len(lanes), 1), *[_PANEL] * len(panels)]
    size = _WIDTH, _MARGINS + sum(heights)
    figure = Figure(figsize=size, dpi=_DPI, layout="constrained", facecolor="white")
    grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
    axes, *beneath = grid[:, 0]
    _frame(axes, [label for label, _ in lanes], _title(runs))
    if not (spans or any(panel.times for panel in panels)):
        axes.set_xticks([])
        return figure
    place = _time_axis(grid[-1, 0], spans, panels)
    for own, panel in zip(beneath, panels, strict=True):
        _plot(own, panel, spans, place)
    if spans:
        by_ink: dict[Ink, list[tuple[int, Span]]] = defaultdict(list)
        for number, (_, members) in enumerate(lanes):
            for span in members:
                by_ink[_ink(span)].append((number, span))
        inks = sorted(by_ink, key=[*_INKS.values(), *_MODES.values(), *_ATTEMPTS.values()].index)
        samples = [_paint(axes, ink, by_ink[ink], place, is_by_run) for ink in inks]
        where: dict[str, Any] = {"loc": "outside lower center", "ncols": 6, "frameon": False}
        figure.legend(samples, [ink.meaning for ink in inks], fontsize=8, labelcolor=INK, **where)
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
    _bare(axes)


def _bare(axes: Axes) -> None:
    axes.set_facecolor("white")
    axes.tick_params(length=0, labelsize=9, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=_GRID)
    axes.set_axisbelow(True)


def _plot(axes: Axes, panel: Panel, spans: Sequence[Span], place: Place) -> None:
    """A value holds until it changes. Behind it are the fallback's times, and a tick a repair."""
    legible, style = lettering.legible, lettering.style()
    _bare(axes)
    axes.grid(axis="y", color=_GRID)
    axes.spines["bottom"].set(visible=True, color=FAINT_INK, linewidth=0.6)
    axes.locator_params(axis="y", nbins=4)
    label = "\n".join(wrap(legible(panel.label), 16))
    axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9, color=INK, **style)
    xs = [*map(place, panel.times)]
    for (part, ys), colour in zip(panel.curves.items(), _CURVE_COLOURS, strict=False):
        name = legible(part.removeprefix("."))
        axes.plot(xs, ys, drawstyle="steps-post", color=colour, linewidth=0.9, label=name)
    if any(panel.curves):
        where: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
        columns = 1 + (len(panel.curves) > 5)
        legend = axes.legend(handles=axes.lines, fontsize=8, ncols=columns, handlelength=1, **where)
        for text in legend.get_texts():
            text.set(color=INK, **style)
    across = axes.get_xaxis_transform()
    ends = [(place(span.start), place(span.end)) for span in spans if span.kind == "switch"]
    bands = [[(left, 0), (right, 0), (right, 1), (left, 1)] for left, right in ends]
    shade = {"color": _INKS["switch"].colour, "alpha": 0.16, "linewidth": 0.3, "zorder": 1}
    axes.add_collection(PolyCollection(bands, transform=across, **shade), autolim=False)  # type: ignore[arg-type]
    ticks = [[(x := place(s.start), 0), (x, 0.07)] for s in spans if s.kind == "repair"]
    marks = LineCollection(ticks, transform=across, color=_INKS["repair"].colour, linewidth=0.8)
    axes.add_collection(marks, autolim=False)


def _time_axis(axes: Axes, spans: Sequence[Span], panels: Sequence[Panel]) -> Place:
    """Seconds from the start if it is short, and the time of day if it is long."""
    of_runs = [span for span in spans if span.run] or spans
    is_one_run = len({span.run for span in of_runs}) == 1
    times = [time for panel in panels for time in panel.times[:1] + panel.times[-1:]]
    start = min([*times, *(span.start for span in (of_runs if is_one_run else spans))])
    end = max([*times, *(span.end for span in spans)])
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
    # Bars alone would hide whatever took no time, which in a simulation is most things.
    xs, ys = [row[1 if is_call else 0] for row in rows], [row[2] for row in rows]
    marker, hatch = ink.marker, ink.hatch
    size, edge = (7, 2.5) if marker == "|" else (8 if marker in "*>" else 5, 0.5)
    if len({*xs}) > MOST_LARGE_MARKS * len({*ys}):
        # In a control loop, shapes and hatching would run together.
        marker, hatch, size, edge = "|", None, 5 if ink == _ATTEMPTS["done"] else 9, 0.8
    fill = "none" if hatch else ink.colour
    bars = PolyCollection(corners, facecolor=fill, edgecolor=ink.colour, linewidth=0.6, zorder=2)
    bars.set_hatch(hatch or "")
    axes.add_collection(bars, autolim=False)
    marks = axes.plot(xs, ys, marker, color=ink.colour, markersize=size, mew=edge, zorder=3)
    return marks[0] if is_call or not ink.height else bars
