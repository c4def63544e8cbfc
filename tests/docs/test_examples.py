"""Every Python example in the manual runs, and prints what is shown."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def examples_in(path):
    return EXAMPLE.findall(path.read_text(encoding="utf-8"))


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


WITH_EXAMPLES = [page for page in PAGES if examples_in(page)]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.name)
def test_examples_print_what_is_shown(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for code, shown in examples_in(path):
        exec(compile(code, str(path), "exec"), vars(module))
        assert lines(capsys.readouterr().out) == lines(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        text = linked.read_text(encoding="utf-8") if anchor else ""
        headings = [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)]
        assert not anchor or anchor in headings, (target, anchor)


def test_the_map_of_the_kernel_names_each_of_its_files():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = page.split("## The kernel's files")[1].split("\n## ")[0]
    files = {path.stem for path in (ROOT / "bt_exec" / "kernel").glob("[a-z]*.py")}
    assert set(re.findall(r"`(\w+)`", table)) == files
