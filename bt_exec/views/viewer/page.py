"""`bt.replay`: a run's replay as one HTML page that loads nothing."""

import hashlib
import json
import os
from base64 import b64encode
from collections import deque
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from bt_exec.model.errors import DefinitionError, require
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry, Run
from bt_exec.query.unit import one_moment
from bt_exec.views import diagram
from bt_exec.views.diagram.drawing import Names, folded
from bt_exec.views.diagram.picture import write
from bt_exec.views.subject import find_run
from bt_exec.views.text import counted
from bt_exec.views.viewer import tracks
from bt_exec.views.viewer.steps import as_text, steps_of

MOST_ENTRIES = 50_000
HEIGHT_IN_A_NOTEBOOK = 680

SCRIPT = (files(__package__) / "viewer.js").read_text(encoding="utf-8")
STYLESHEET = (files(__package__) / "viewer.css").read_text(encoding="utf-8") + diagram.STYLESHEET
_PAGE_SCRIPT = (
    f"{SCRIPT}btViewer(document.querySelector('main'), "
    "JSON.parse(document.getElementById('replay').textContent)).focus();"
)
_PAGE_STYLE = f"{STYLESHEET}body{{margin:0}}main{{height:100vh}}"


def _allowed(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; script-src {_allowed(_PAGE_SCRIPT)}; style-src {_allowed(_PAGE_STYLE)}; "
    "base-uri 'none'; form-action 'none'"
)


class Viewer:
    """Shows itself in a notebook, and saves as a file that needs no network."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def json(self) -> str:
        """What the page's script is given. It has no `<` to end the element that holds it."""
        text = json.dumps(self._data, ensure_ascii=False, separators=(",", ":"))
        return text.replace("<", "\\u003c")

    def html(self) -> str:
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{escape(self._data['title'])}: replay</title>\n"
            f"<style>{_PAGE_STYLE}</style></head>\n"
            "<body><main><noscript>The replay needs JavaScript.</noscript></main>\n"
            f'<script type="application/json" id="replay">{self.json()}</script>\n'
            f"<script>{_PAGE_SCRIPT}</script></body></html>\n"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise DefinitionError(f"cannot write a replay to '{path}'. End it in .html.")
        write(Path(path), self.html())

    def __repr__(self) -> str:
        steps = counted(len(self._data["steps"]), "step")
        return f"A replay of {self._data['title']} in {steps} ({self._data['caption']})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        # In single quotes, because the page is mostly JSON and its double ones.
        page = escape(self.html(), quote=False).replace("'", "&#39;")
        size = f"width:100%;height:{HEIGHT_IN_A_NOTEBOOK}px;border:1px solid #d5dae2"
        frame = f"<iframe title='replay' sandbox='allow-scripts' style='{size}' srcdoc='{page}'>"
        return {"text/html": f"{frame}</iframe>", "text/plain": repr(self)}


def replay(
    subject: Run | Records,
    run: str | None = None,
    /,
    *,
    last: int = MOST_ENTRIES,
    fold: Names = (),
    depth: int | None = None,
    note: str = "",
) -> Viewer:
    """A replay of a run, or of the one with that id or key in a simulator, executive or store.

    It has the run's `last` entries. `fold` and `depth` are as for `bt.draw`. A `note` stands
    beneath the title, to tell the reader what to look for.
    """
    require(type(last) is int and last > 0, "replay", "last", last, "Give 1 or more.")
    require(isinstance(note, str), "replay", "note", note, "Give text.")
    records, run = find_run(subject, run, "replay")
    with one_moment(records):
        history = diagram.RunHistory(records, run)
        [figure] = folded([history.figure()], fold, depth)
        entries, changes, left_out = _latest(history, last)
        steps = steps_of(records, entries)
        world = tracks.of_world(records, history.run.key, steps)
    cut = f"; its first {left_out:,} entries are left out" if left_out else ""
    tree = diagram.Figure(figure.root, statuses={})
    return Viewer(
        {
            "title": as_text(figure.title),
            "caption": as_text(figure.caption + cut),
            "note": as_text(note),
            "svg": diagram.inline_svg(diagram.Diagram([tree])),
            "steps": [step.as_data() for step in steps],
            "boxes": tracks.of_boxes(figure.root, changes, steps),
            "world": world,
        }
    )


def _latest(history: diagram.RunHistory, last: int) -> tuple[list[Entry], tracks.Changes, int]:
    """The entries that are kept, the changes of status, and how many entries came before."""
    kept: deque[tuple[Entry, dict[str, diagram.Status]]] = deque()
    before: dict[str, diagram.Status] = {}
    left_out = 0
    for change in history.changes():
        kept.append(change)
        if len(kept) > last:
            before |= kept.popleft()[1]
            left_out += 1
    changes = [(0, before), *((entry.seq, statuses) for entry, statuses in kept)]
    return [entry for entry, _ in kept], changes, left_out
