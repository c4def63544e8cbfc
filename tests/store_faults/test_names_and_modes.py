"""A store's files are private, and a URL names none."""

import os
from pathlib import Path

import pytest

import bt_exec as bt
from bt_exec.drivers.store.bookmark import Bookmark
from tests.cli.commands import JOBS, bt_exec
from tests.executive.parts import Job, one_call

URLS = [
    "postgresql://app:hunter2@localhost/prod",
    "oracle+cx_oracle://app:hunter2@localhost",
    "jdbc:postgresql://localhost/prod?password=hunter2",
    "sqlite:///hunter2.db",
    "file:hunter2.db?mode=rwc",
    "S3://hunter2/desk.db",
]


@pytest.fixture(params=[0o022, 0], ids=oct)
def _umask(request):
    usual = os.umask(request.param)
    yield
    os.umask(usual)


def modes(folder):
    return {file.name: file.stat().st_mode & 0o777 for file in folder.iterdir()}


def made(path):
    with bt.Executive(one_call(), path) as executive:
        executive.send(Job(name="a"))
    return path


@pytest.mark.usefixtures("_umask")
def test_every_file_of_a_store_a_backup_or_a_simulation_is_private(tmp_path):
    with bt.Executive(one_call(), tmp_path / "db"):
        bt.Store(tmp_path / "db").backup(tmp_path / "backup")
        bt.Simulator(one_call()).save(tmp_path / "simulated")
        Bookmark(tmp_path / "db", "traced").write(1)
        names = "db db-wal db-shm db-lock db-mark db-traced backup simulated"
        assert modes(tmp_path) == dict.fromkeys(names.split(), 0o600)


@pytest.mark.usefixtures("_umask")
def test_the_files_are_made_private_and_not_only_changed_later(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "chmod", lambda *_: None)
    bt.Store(made(tmp_path / "db")).backup(tmp_path / "backup")
    assert set(modes(tmp_path).values()) == {0o600}


@pytest.mark.parametrize(("was", "becomes"), [(0o644, 0o600), (0o640, 0o600), (0o660, 0o660)])
def test_an_executive_tightens_a_store_unless_a_group_shares_it_on_purpose(tmp_path, was, becomes):
    for file in made(tmp_path / "db").parent.iterdir():
        file.chmod(0o644)
    (tmp_path / "db").chmod(was)
    with bt.Executive(one_call(), tmp_path / "db"):
        assert set(modes(tmp_path).values()) == {becomes}
    bt.Store(tmp_path / "db").backup(tmp_path / "backup")
    assert modes(tmp_path)["backup"] == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_root_leaves_beside_a_store_belongs_to_the_stores_owner(tmp_path):
    bt.Store(made(tmp_path / "db")).backup(copy := tmp_path / "theirs" / "db")
    os.chown(copy, 1234, 1234)
    bt.Store(copy).send(Job(name="b"))
    assert {file.stat().st_uid for file in made(copy).parent.iterdir()} == {1234}


@pytest.mark.parametrize("url", [*URLS, *map(Path, URLS), Path("/tmp", URLS[0])], ids=repr)
def test_a_url_is_refused_wherever_python_takes_a_path(tmp_path, monkeypatch, url):
    unit, store = one_call(), bt.Store(made(tmp_path / "db"))
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    for take in (
        lambda: bt.Executive(unit, url),
        lambda: bt.AsyncExecutive(unit, url),
        lambda: bt.Store(url),
        lambda: store.backup(url),
        lambda: bt.Simulator(unit).save(url),
        lambda: bt.Simulator.load(unit, url),
    ):
        with pytest.raises(bt.StoreError, match="URL is not a path") as refused:
            take()
        assert "hunter2" not in str(refused.value)
    assert modes(empty) == {}


@pytest.mark.parametrize(
    "line",
    [
        "run APP --db URL",
        "serve APP --db URL",
        "runs",
        "check APP --db URL",
        "backup URL --db db",
        "restore APP URL --db db --as olga",
        "simulate APP --signals - --from URL",
        "simulate APP --signals - --save URL",
    ],
)
def test_a_url_is_refused_wherever_a_command_takes_a_path(tmp_path, line):
    before = modes(made(tmp_path / "db").parent)
    words = line.replace("APP", JOBS).replace("URL", URLS[0]).split()
    ended = bt_exec(tmp_path, *words, BT_EXEC_DB=URLS[0])
    assert (ended.returncode, ended.stdout, modes(tmp_path)) == (2, "", before)
    assert "the postgresql: URL is not a path" in ended.stderr and "hunter2" not in ended.stderr


@pytest.mark.parametrize("name", ["desk-09:30.db", "2026-03-02T09:00/db", "files/file:1.db"])
def test_a_colon_alone_does_not_make_a_url(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert bt.Store(made(name)).runs()
