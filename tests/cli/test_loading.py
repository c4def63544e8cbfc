import pytest

from tests.cli.commands import DB, ROOT, bt_exec, request, statuses

UNIT = "import bt_exec as bt\nunit = bt.Unit('tiny')\n"
TWO = "import bt_exec as bt\na = bt.Unit('a')\nb = bt.Unit('b')\n"


@pytest.mark.parametrize(
    ("file", "source", "app"),
    [
        ("app.py", UNIT, "app"),
        ("app.py", TWO, "app:b"),
        ("app.py", TWO, "app.py:a"),
        ("signal.py", UNIT, "apps/signal.py"),
        ("my app.v2.py", UNIT, "apps/my app.v2.py"),
    ],
)
def test_an_app_is_found_from_the_current_folder(tmp_path, file, source, app):
    folder = tmp_path / "apps" if app.startswith("apps/") else tmp_path
    folder.mkdir(exist_ok=True)
    (folder / file).write_text(source)
    ended = bt_exec(tmp_path, "run", app, *DB)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "No runs.\n", "")


@pytest.mark.parametrize("path", ["trees/refund_desk/", "trees/refund_desk/policy.py"])
def test_a_path_into_a_package_loads_it_once(tmp_path, path):
    words = ("simulate", ROOT / path, "--signals", "-", "--json")
    assert statuses(bt_exec(tmp_path, *words, stdin=request("A"))) == {"A": "succeeded"}


@pytest.mark.parametrize(
    ("source", "app", "message"),
    [
        (UNIT, "nowhere.app", "cannot find 'nowhere.app'"),
        (UNIT, "apps/nowhere.py", "'apps/nowhere.py' is not a Python file"),
        (UNIT, "app:other", "app has no unit named 'other'. Give app:unit."),
        (TWO, "app", "app has several units. Give app:a or app:b."),
        ("x = 1", "app", "app has no bt.Unit"),
        ("\nimport absent", "app", "app.py:2: ModuleNotFoundError: No module named 'absent'"),
        ("def (", "app", "SyntaxError"),
        (UNIT + "unit.reflex('r', when=lambda world: True, closes='typo')", "app", "'typo'"),
    ],
)
def test_a_wrong_app_gets_one_message_and_no_store(tmp_path, source, app, message):
    (tmp_path / "app.py").write_text(source)
    ended = bt_exec(tmp_path, "run", app, *DB)
    [line] = ended.stderr.splitlines()
    assert message in line
    assert ended.returncode == 2
    assert not list(tmp_path.glob("s.db*"))
