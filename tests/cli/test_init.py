"""`bt-exec init`, and that a wheel brings what it copies."""

import subprocess
import sys
import zipfile

import pytest

from tests.cli.commands import DB, ROOT, bt_exec, environment, rows

APPLICATIONS = sorted(path.parent.name for path in ROOT.glob("trees/*/__init__.py"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Settings under which the command finds the wheel's files, and nothing of the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"bt_exec"}
        wheel.extractall(folder / "site")
    return {"PYTHONPATH": str(folder / "site")}


@pytest.mark.parametrize("module", APPLICATIONS)
def test_each_application_is_copied_whole(tmp_path, installed, module):
    assert bt_exec(tmp_path, "init", module.replace("_", "-"), ".", **installed).returncode == 0
    checked = bt_exec(tmp_path, "check", f"trees.{module}", "--json", **installed)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")
    needs_reflexes = any("from reflexes" in file.read_text() for file in tmp_path.rglob("*.py"))
    assert (tmp_path / "reflexes").exists() == needs_reflexes


def test_the_refund_desk_runs_where_it_is_copied(tmp_path, installed):
    bt_exec(tmp_path, "init", "refund-desk", "new/desk", **installed)
    signals = ("--signals", "trees/refund_desk/sample_day.jsonl")
    words = ("run", "trees.refund_desk", *signals, *DB, "--json")
    assert rows(bt_exec(tmp_path / "new/desk", *words, **installed))[0]["status"] == "succeeded"


@pytest.mark.long
def test_the_blank_application_passes_its_own_tests(tmp_path, installed):
    bt_exec(tmp_path, "init", "blank", ".", "--name", "order-desk", **installed)
    assert 'Unit("order-desk"' in (tmp_path / "trees/order_desk/app.py").read_text()
    command = [sys.executable, "-m", "pytest", "-q"]
    ended = subprocess.run(command, cwd=tmp_path, env=environment(**installed), capture_output=True)
    assert b"4 passed" in ended.stdout, ended.stdout


def test_no_file_is_overwritten(tmp_path):
    mine = tmp_path / "trees/blank/app.py"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    ended = bt_exec(tmp_path, "init", "blank", ".")
    assert (ended.returncode, "is in the way" in ended.stderr) == (1, True)
    assert ([*mine.parent.iterdir()], mine.read_text()) == ([mine], "mine")
    assert bt_exec(tmp_path, "init", "../etc", ".").returncode == 2
    assert bt_exec(tmp_path, "init", "blank", ".", "--name", "../up").returncode == 2
