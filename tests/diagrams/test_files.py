import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from tests.diagrams.reading import groups
from tests.diagrams.subjects import bad_day
from trees.rover import unit

BEGINNINGS = {"svg": b"<svg", "PNG": b"\x89PNG", "dot": b"digraph", "mmd": b"flowchart"}


def command(*words):
    return CliRunner().invoke(app, ["draw", *map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize("ending", BEGINNINGS)
def test_the_ending_chooses_the_format(ending, tmp_path):
    assert command("trees.rover", "-o", file := tmp_path / f"a.{ending}").exit_code == 0
    assert file.read_bytes().startswith(BEGINNINGS[ending])


def test_either_graphviz_draws_the_same_boxes(each_graphviz, tmp_path):
    diagram = bt.draw(unit)
    assert set(groups(diagram.svg())) == {box.path for box in diagram.figures[0].root.walk()}
    diagram.save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert 1300 < image.width < 1600 and len(image.getcolors(1 << 20)) > 50


def test_with_no_graphviz_one_line_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    ended = command("trees.rover", "-o", tmp_path / "a.svg")
    assert ended.exit_code == 1 and ended.stderr.count("\n") == 1 and "'draw' extra" in ended.stderr
    assert not (tmp_path / "a.svg").exists()
    assert command("trees.rover", "-o", tmp_path / "a.mmd").exit_code == 0
    text = unit._repr_mimebundle_()["text/plain"]
    assert "geofence" in text and "'draw' extra" in text


def test_a_broken_dot_is_named(monkeypatch, tmp_path):
    (dot := tmp_path / "dot").write_text("#!/bin/sh\necho no plugins >&2\nexit 1\n")
    dot.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(bt.Error, match="dot failed: no plugins"):
        bt.draw(unit).svg()


def test_with_no_file_the_command_prints_the_tree():
    assert command("trees.rover").stdout == f"{bt.draw(unit)}\n"


def test_the_command_draws_a_stored_run(tmp_path):
    bad_day().save(tmp_path / "s.db")
    assert "notify  (irreversible)  ? in doubt" in command("A-3", "--db", tmp_path / "s.db").stdout


@pytest.mark.parametrize(
    ("words", "code", "complaint"),
    [
        (["-o", "a.jpg"], 2, "End it in .svg, .png, .dot or .mmd"),
        (["-o", "no/such/a.dot"], 1, "cannot write no/such/a.dot"),
        (["--at", 3], 2, "Give a run and --db"),
        (["--overview", "--depth", 0], 2, "--overview shows no tree's nodes"),
        (["--db", "none.db"], 2, "there is no store at none.db"),
    ],
)
def test_a_wrong_command_is_one_line(words, code, complaint):
    ended = command("trees.rover", *words)
    assert ended.exit_code == code and complaint in ended.stderr
