import sys
from importlib import invalidate_caches
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from bt_exec.cli.app import app


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Writes the given modules in an empty folder, and checks them as freshly imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(*words, **modules):
        for name, text in modules.items():
            path = tmp_path / f"{name}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(dedent(text), encoding="utf-8")
        invalidate_caches()
        before = set(sys.modules)
        try:
            ended = CliRunner().invoke(app, ["check", *words])
        finally:
            for name in set(sys.modules) - before:
                if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
                    del sys.modules[name]
        if not isinstance(ended.exception, SystemExit | None):
            raise ended.exception
        return ended

    return run
