from importlib.metadata import version

from tests.cli.commands import bt_exec


def test_the_command_names_its_version(tmp_path):
    ended = bt_exec(tmp_path, "--version")
    assert (ended.returncode, ended.stdout) == (0, f"bt-exec {version('bt-exec')}\n")
