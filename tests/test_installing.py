"""pip installs the project, with no extras, in a new environment far from the checkout."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.cli.commands import ROOT, environment

pytestmark = pytest.mark.installs

APPLICATIONS = sorted(path.parent.name for path in ROOT.glob("trees/*/__init__.py"))
WHERE_ITS_FILES_WENT = """
from importlib.metadata import files
print(*{"bt-exec" if file.name == "bt-exec" else file.parts[0] for file in files("bt-exec")})
"""


def output(command, **how):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=900, **how)
    assert ended.returncode == 0, f"{command}\n{ended.stdout}{ended.stderr}"
    return ended.stdout


def source(kind, folder):
    """The git URL gives the last commit. The others are built from the files as they stand."""
    if kind == "git":
        commit = output(["git", "rev-parse", "HEAD"], cwd=ROOT).strip()
        return f"git+{ROOT.as_uri()}@{commit}"
    output([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder], cwd=ROOT)
    return next(folder.iterdir())


def follow_the_advice_of_init(shell, module, folder):
    said = shell(f"bt-exec init {module.replace('_', '-')} {folder}")
    advice = [line.strip() for line in said.splitlines() if line.startswith("  bt-exec ")]
    assert {"draw", "check", "verify"} <= {line.split()[1] for line in advice}
    # `make verify` does that one, which takes a minute.
    for line in (line for line in advice if line.split()[1] != "verify"):
        shell(f"cd {folder} && {line}")
    shell(f"cd {folder} && bt-exec run trees.{module} --db store.db")
    return [
        json.loads(row) for row in shell(f"bt-exec runs --db {folder}/store.db --json").splitlines()
    ]


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_each_application_can_be_copied_out_and_run(kind, tmp_path):
    settings = environment(PATH=f"{tmp_path / 'venv/bin'}{os.pathsep}{os.environ['PATH']}")
    del settings["PYTHONPATH"]

    def shell(line):
        return output(line, shell=True, cwd=tmp_path, env=settings)

    output([sys.executable, "-m", "venv", tmp_path / "venv"])
    shell(f"pip install {shlex.quote(str(source(kind, tmp_path / 'dist')))}")
    places = shell(f"python -c {shlex.quote(WHERE_ITS_FILES_WENT)}").split()
    assert {place for place in places if not place.endswith(".dist-info")} == {"bt-exec", "bt_exec"}

    runs = {module: follow_the_advice_of_init(shell, module, module) for module in APPLICATIONS}
    assert all(runs.values()), runs
    assert (runs["refund_desk"][0]["key"], runs["refund_desk"][0]["status"]) == ("A-1", "succeeded")

    shell("pip install pytest")
    assert "4 passed" in shell("cd blank && python -m pytest")
