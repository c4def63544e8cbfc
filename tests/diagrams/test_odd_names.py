"""Users' words stay text, whatever they look like to a format."""

import html
import re

import pytest
from py_trees.behaviours import Success

import bt_exec as bt
from bt_exec.views.diagram.rendering import render
from tests.diagrams.reading import all_text, groups, lines_of, tags
from tests.diagrams.subjects import MARKUP, ODD_NAMES, odd, replanned, started, tool, unit_of

HARMLESS = {
    "svg",
    "g",
    "title",
    "text",
    "path",
    "polygon",
    "polyline",
    "ellipse",
    "circle",
    "style",
}


def mermaid_labels(source):
    """Each box's lines, as Mermaid will show them."""
    labels = re.findall(r'^  n\d+[^" ]+"([^"]*)"', source, re.M)
    lines = [label.split("<br>") for label in labels]
    assert not re.search(r"[<>`$&\\*_]", "".join(map("".join, lines)))
    return [[html.unescape(re.sub(r"#(\d+);", r"&#\1;", each)) for each in box] for box in lines]


def test_each_name_has_one_box_in_an_svg(each_graphviz):
    svg = bt.draw(unit_of(odd)).svg()
    leaves = [lines_of(group) for group in groups(svg).values()]
    assert sorted(lines[0] for lines in leaves if lines[-1] == "Success") == sorted(ODD_NAMES)
    assert tags(svg) <= HARMLESS


def test_graphviz_reads_each_name_back_from_the_dot(each_graphviz):
    texts = all_text(render(bt.draw(unit_of(odd)).dot(), "svg"))
    assert [name for name in ODD_NAMES if texts.count(name) != 1] == []


def test_each_name_has_one_box_in_mermaid():
    labels = mermaid_labels(bt.draw(unit_of(odd)).mermaid())
    assert [lines[0] for lines in labels if lines[-1] == "Success"] == ODD_NAMES


def test_each_name_has_one_line_in_a_terminal():
    lines = str(bt.draw(unit_of(odd))).splitlines()[2:-1]
    assert lines == [f"├─ {name}  (Success)" for name in ODD_NAMES]


def test_the_overview_keeps_the_names_of_tools(each_graphviz):
    unit = unit_of(lambda unit: bt.Steps(*(bt.Act(tool(unit, name)) for name in ODD_NAMES)))
    overview = bt.draw(unit).overview
    assert set(ODD_NAMES) <= set(all_text(overview.svg()))
    assert set(ODD_NAMES) <= {lines[0] for lines in mermaid_labels(overview.mermaid())}


def test_markup_in_a_signal_and_in_a_models_answer_stays_text(each_graphviz):
    task = "<a href='x'>\"&lt;</a>"
    diagram = bt.draw(replanned(last=task, note=MARKUP))
    assert {f"job for {MARKUP}", task} <= set(all_text(diagram.svg()))
    assert tags(diagram.svg()) <= HARMLESS
    assert {f"job for {MARKUP}", f"! {task}"} <= {b[0] for b in mermaid_labels(diagram.mermaid())}
    assert diagram.png().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("red\x1b[31m", "red\\x1b[31m"),
        ("nul\x00", "nul\\x00"),
        ("two\nlines", "two\\nlines"),
        ("half \ud800", "half \\ud800"),
        ("left\u202e", "left\\u202e"),
        ("not \uffff", "not \\uffff"),
    ],
    ids=range(6),
)
def test_what_a_format_would_obey_or_refuse_is_spelled_out(name, shown):
    diagram = bt.draw(bt.Steps(Success(name)))
    assert shown in all_text(diagram.svg())
    assert shown in str(diagram)


def test_a_very_long_name_is_cut_and_wrapped():
    [lines] = map(lines_of, groups(bt.draw(Success("long " * 10_000)).svg()).values())
    assert len(lines) == 4 and lines[2].endswith("…")


def test_a_simulators_table_escapes_its_cells():
    page = started(odd, note=MARKUP)._repr_mimebundle_()["text/html"]
    assert "<img src=x" not in page and "</script>" not in page
    assert MARKUP in html.unescape(re.sub("<[^>]*>", "", page))
