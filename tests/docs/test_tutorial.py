"""The tutorial's commands run and print what is shown. `test_examples.py` runs its Python."""

import re
import shlex
import subprocess
import sys
from types import ModuleType

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from docs.pictures.make import the_tutorials_program
from tests.cli.commands import PATIENCE, ROOT, environment

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
REQUEST = re.compile(r"\b[0-9a-f]{10}\b")
TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


def session():
    """Each command, and the lines shown after it. A background job stays with its next line."""
    text = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL)).replace("&\n$ ", "& ")
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", text, flags=re.M)[1:]]


def steady(text):
    return [" ".join(TIME.sub("", REQUEST.sub("ID", line)).split()) for line in text.splitlines()]


def is_as_shown(printed, shown):
    """Three dots stand for any lines, or for the rest of a line."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line).replace(r"\ \.\.\.", ".*") + r"\n"
        for line in steady(shown)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in steady(printed)))


def typed(command, store):
    """An executive gets a process of its own. The other commands are spared its start-up."""
    words = shlex.split(command)
    if words[0] == "bt-exec" and words[1] != "run":
        ended = CliRunner().invoke(app, words[1:], env=store, catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        return ended.output
    # With `exec`, the $! of a background job is the executive itself.
    line = command.replace("bt-exec", f"exec {shlex.quote(sys.executable)} -m bt_exec")
    return subprocess.check_output(
        ["sh", "-c", line], env=environment(**store), text=True, timeout=PATIENCE
    )


def test_the_commands_print_what_is_shown(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    request.addfinalizer(lambda: sys.modules.pop("deploy", None))
    (tmp_path / "deploy.py").write_text(the_tutorials_program())
    exported, request_id = {}, ""
    for command, shown in session():
        if command.startswith("export "):
            exported.update([command.removeprefix("export ").split("=")])
            continue
        printed = typed(REQUEST.sub(request_id, command), exported)
        request_id = next(iter(REQUEST.findall(printed)), request_id)
        assert is_as_shown(printed, shown), f"$ {command}\n{printed}"
    assert "drain_canaries" in (tmp_path / "deploy.svg").read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.glob("canary-*")] == []


@pytest.mark.parametrize("printed", ["a\nc\n", "a\nb\nc\nd\n", "b\nc\n"])
def test_other_output_is_noticed(printed):
    assert is_as_shown("a\nx\nb\nc\n", "a\n...\nb\nc\n")
    assert not is_as_shown(printed, "a\n...\nb\nc\n")


def test_without_the_saga_the_verifier_finds_a_forgotten_canary(monkeypatch):
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    program = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    exec(program.replace("bt.Saga(steps)", "steps"), vars(module))
    assert bt.verify(module.examples).counterexample.property == "no canary is forgotten"
