"""The notebooks run in a real kernel, and what is saved in them is what they give."""

import ast
import re

import nbformat
import pytest

from notebooks.refresh import NOTEBOOKS, PNG, SVG, executed, needs_trust

MOST_BYTES = 400_000
PUBLIC = re.compile(r"bt_exec(\.testing|\.strategies|\.temporal|\.adapters\.gymnasium)?")
STALE = "it is out of date. Run: python notebooks/refresh.py"

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def gist(output):
    """Printed text must be the same. Drawings and tables differ with the libraries' versions."""
    if output.output_type == "stream":
        return output.name, output.text
    return (
        "a picture" if PNG in output.data or SVG in output.data or needs_trust(output) else "text"
    )


@each_notebook
@pytest.mark.long
def test_it_runs_and_prints_what_is_saved(path):
    saved, fresh = nbformat.read(path, as_version=4), executed(path)
    for old, new in zip(cells(saved, "code"), cells(fresh, "code"), strict=True):
        assert [*map(gist, new.outputs)] == [*map(gist, old.outputs)], STALE
        assert new.execution_count == old.execution_count, STALE


@each_notebook
def test_it_can_be_read_anywhere_without_being_run(path):
    text = path.read_text(encoding="utf-8")
    notebook = nbformat.reads(text, as_version=4)
    nbformat.validate(notebook)
    outputs = [output for cell in cells(notebook, "code") for output in cell.outputs]
    assert any(PNG in output.get("data", ()) for output in outputs)
    assert not any(needs_trust(output) or output.get("name") == "stderr" for output in outputs)
    assert len(text.encode()) < MOST_BYTES
    assert not re.search(r"/(tmp|home|root|Users|work)/", re.sub(rf'"{PNG}": ".*', "", text))
    for cell in cells(notebook, "markdown"):
        for target in re.findall(r"\]\(([^)#]*)", cell.source):
            assert (path.parent / target).exists(), target


@each_notebook
def test_it_keeps_to_the_public_api(path):
    code = "\n".join(cell.source for cell in cells(nbformat.read(path, as_version=4), "code"))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_"), node.attr
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for name in [node.module] if hasattr(node, "module") else [a.name for a in node.names]:
                assert not name.startswith("bt_exec") or PUBLIC.fullmatch(name), name
