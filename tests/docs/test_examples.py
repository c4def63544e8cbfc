"""Every Python example in the manual runs, and prints what is shown."""

import re
import sys
from types import ModuleType

import bt_exec as bt
from tests.docs.pages import PAGES, ROOT, blocks, each, text_of

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


@each([page for page in PAGES if blocks(text_of(page), "python")])
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for code, shown in EXAMPLE.findall(text_of(page)):
        exec(compile(code, str(page), "exec"), vars(module))
        assert lines(capsys.readouterr().out) == lines(shown)


def test_the_scenario_file_plays(tmp_path):
    from trees.refund_desk import unit

    [shown] = blocks(text_of(ROOT / "docs" / "lookup" / "scenarios.md"), "json")
    (tmp_path / "day.json").write_text(shown)
    assert bt.Scenario.load(tmp_path / "day.json").run(unit).run("A-1").status == "succeeded"
