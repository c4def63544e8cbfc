"""What a unit, a node, a run or a driver shows as the last line of a notebook's cell."""

from base64 import b64encode
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from html import escape

from py_trees.behaviour import Behaviour

from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.errors import Error, brief
from bt_exec.model.unit import Unit
from bt_exec.query.records import Records
from bt_exec.query.rows import Run
from bt_exec.views.diagram import draw
from bt_exec.views.diagram.svg import stacked
from bt_exec.views.text import counted, moment, printable, shown

MOST_ROWS = 10
_TEXT, _SVG, _HTML = "text/plain", "image/svg+xml", "text/html"

Bundle = dict[str, str]
Table = tuple[str, Sequence[str], Sequence[Sequence[object]]]


def bundle_of(subject: object) -> Bundle:
    """Never raises an expected error, which a notebook would show as a traceback."""
    try:
        if isinstance(subject, Unit):
            return _unit(subject)
        if isinstance(subject, Records):
            return _driver(subject)
        if isinstance(subject, Behaviour | Run):
            return draw(subject)._repr_mimebundle_()
    except Error as error:
        problem = "does not build yet" if isinstance(subject, Unit) else "cannot be drawn"
        return {_TEXT: printable(f"{subject!r} {problem}: {error}")}
    return {}


def _unit(unit: Unit) -> Bundle:
    trees = draw(unit)
    bundle = trees._repr_mimebundle_()
    if _SVG in bundle and (unit.tools or unit.reducers or unit.trees):
        bundle[_SVG] = stacked([trees.overview.svg(), bundle[_SVG]])
    return bundle


def _driver(records: Records) -> Bundle:
    counts: Counter[str] = Counter()
    latest: deque[Run] = deque(maxlen=MOST_ROWS)
    for run in records.each_run():
        counts[run.status.replace("_", " ")] += 1
        latest.append(run)
    heading = type(records).__name__
    heading += f" at {moment(records.now)} UTC" if isinstance(records, Simulator) else ""
    heading += f": {counted(counts.total(), 'run')}"
    heading += f" ({', '.join(f'{n:,} {s}' for s, n in counts.most_common())})" if counts else ""
    text, page = [heading], [f"<p><b>{_cell(heading)}</b></p>"]
    for title, columns, rows in _tables(records, latest, counts.total()):
        text += ["", title, *(printable("  ".join(_words(row)).rstrip()) for row in rows)]
        page += [f"<p>{title}</p><table>", _row("th", columns)]
        page += [*(_row("td", row) for row in rows), "</table>"]
    if latest and _SVG in (last := bundle_of(latest[-1])):
        # As an image, because a notebook strips the styles from an SVG within HTML.
        source = f"data:{_SVG};base64,{b64encode(last[_SVG].encode()).decode()}"
        page.append(f'<img alt="the latest run" style="max-width:100%" src="{source}">')
    return {_TEXT: "\n".join(text), _HTML: "".join(page)}


def _tables(records: Records, latest: Iterable[Run], total: int) -> list[Table]:
    runs = [(r.id, r.tree, r.key, r.mode, r.status, r.reason) for r in latest]
    requests = [
        (r.id, r.key or r.run, r.role, r.question or f"{r.tool}({shown(r.arguments)})")
        for r in [*records.approvals(), *records.questions()]
    ]
    switches = [(s.name, "the unit", s.reason) for s in records.switches() if not s.run]
    tables: list[Table] = [
        (
            "Runs" if total <= MOST_ROWS else f"The latest {MOST_ROWS} runs",
            ("id", "tree", "key", "mode", "status", "reason"),
            runs,
        ),
        (f"Waiting for people: {len(requests):,}", ("request", "for", "role", "what"), requests),
        (f"On their fallback: {len(switches):,}", ("switch", "of", "why"), switches),
    ]
    return [(title, columns, rows[:MOST_ROWS]) for title, columns, rows in tables if rows]


def _words(values: Iterable[object]) -> list[str]:
    return ["" if value is None else brief(str(value), 200) for value in values]


def _row(tag: str, values: Iterable[object]) -> str:
    cells = (f'<{tag} style="text-align:left">{_cell(words)}</{tag}>' for words in _words(values))
    return f"<tr>{''.join(cells)}</tr>"


def _cell(words: str) -> str:
    """A notebook reads what is between dollar signs as mathematics, unless tags part them."""
    return escape(printable(words)).replace("$", "<span>$</span>")
