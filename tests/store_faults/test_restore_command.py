"""`bt-exec restore`, as an operator uses it."""

import os
import pty
import shutil

import pytest

import bt_exec as bt
from tests.cli.commands import DB, JOBS, PATIENCE, bt_exec, event, job, rows, started
from tests.executive.parts import Alarm, Job, finish, sql, statuses
from tests.store_faults import counter

APP = "tests.store_faults.counter"
OLGA = ("--as", "olga", *DB)


class Desk:
    """After the backup, late1 was paid, late2 was cancelled, and new came and was paid."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "s.db"
        with bt.Executive(counter.unit, self.path) as executive:
            for name in ("late1", "late2", "lost"):
                executive.send(Job(name=name))
            finish(executive)
            bt.Store(self.path).backup("b.db")
            executive.cancel("late2", by="olga")
            executive.send(job("new").decode())
            executive.send(Alarm())
            finish(executive)
        (folder / "since").write_bytes(job("new") + event("on", "alarm", "test"))
        self._books = counter.BOOKS.read_text()
        self.keys = dict(line.rsplit(" ", 1) for line in self._books.splitlines())

    def restore(self, *words):
        return bt_exec(self.folder, "restore", APP, *words, *OLGA)

    def new_calls(self):
        lines = counter.BOOKS.read_text().removeprefix(self._books).splitlines()
        return sorted(line.rsplit(" ", 1)[0] for line in lines)

    def statuses(self):
        return statuses(bt.Store(self.path))

    def typing(self, *lines):
        keyboard, terminal = pty.openpty()
        words = ("restore", APP, "b.db", *OLGA)
        with started(self.folder, *words, stdin=terminal, stdout=terminal) as child:
            os.close(terminal)
            os.write(keyboard, "".join(f"{line}\n" for line in lines).encode())
            screen = b""
            with open(keyboard, "rb", buffering=0) as shown, pytest.raises(OSError, match="Input"):
                while True:
                    screen += shown.read(4096)
            return child.wait(PATIENCE), screen.decode()


@pytest.fixture
def sound(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)


@pytest.fixture
def desk(sound):
    sound.path.unlink()
    return sound


CAUGHT_UP = {"late1": "succeeded", "late2": "cancelled", "lost": "succeeded", "new": "succeeded"}


def test_law_21_by_default_it_asks_receivers_shows_what_is_held_and_sends_nothing(desk):
    ended = desk.restore("b.db", "--signals", "since")
    assert (ended.returncode, desk.new_calls()) == (1, [])
    for shown in ("boss  bea", desk.keys["mail late1"], "ACT TWICE", "--release-all"):
        assert shown in ended.stdout
    listed = {row["key"]: row["call"] for row in rows(desk.restore("--json"))}
    assert {name: (call["tool"], call["known"]) for name, call in listed.items()} == {
        "late1": ("mail", "may_act_twice"),
        "late2": ("pay", "not_made"),
        "lost": ("mail", "in_doubt"),
        "new": ("reserve", "may_act_twice"),
    }


def test_a_receivers_records_bring_every_run_up_to_date_and_the_command_can_be_repeated(desk):
    records = (key + "=1" * call.startswith("reserve") for call, key in desk.keys.items())
    (desk.folder / "records").write_text("\n".join(records))
    words = ["b.db", "--signals", "since", "--happened-in", "records", "--cancel", "late2"]
    words += ["--happened", desk.keys["mail new"], "--unassign", "boss=bea", "--assign", "boss=al"]
    assert ["Refused" in desk.restore(*words).stderr for _ in range(2)] == [False, False]
    assert [desk.restore(*words, "--release-all").returncode for _ in range(2)] == [0, 0]
    assert (desk.statuses(), desk.new_calls()) == (CAUGHT_UP, [])
    assert (bt.Store(desk.path).roles(), bt.Store(desk.path).restored()) == ({"boss": ["al"]}, None)


@pytest.mark.parametrize(("line", "why"), [("A {}", "line 1"), ("0" * 32, "none of its keys")])
def test_records_that_cannot_be_the_receivers_release_nothing(desk, line, why):
    (desk.folder / "records").write_text(line.format(desk.keys["mail late1"]))
    ended = desk.restore("b.db", "--happened-in", "records", "--release-all")
    assert (ended.returncode > 0, why in ended.stderr, desk.new_calls()) == (True, True, [])


def test_a_released_run_goes_on_while_the_rest_stay_held(desk):
    lost = desk.keys["mail lost"]
    ended = desk.restore(
        "b.db", "--signals", "since", "--release", "late2", "--did-not-happen", lost
    )
    assert (ended.returncode, desk.new_calls()) == (1, ["mail late2", "pay late2"])
    assert desk.statuses()["lost"] == "failed"


@pytest.mark.parametrize(
    "mistake", ["--happened nokey", "--cancel norun", "--assign norole=al", "--signals books"]
)
def test_after_a_mistake_nothing_is_released(desk, mistake):
    desk.restore("b.db", "--signals", "since")
    ended = desk.restore(*mistake.split(), "--release", "late2", "--release-all")
    assert (ended.returncode, desk.new_calls()) == (1, [])
    assert "was not released" in ended.stderr


def test_on_a_terminal_it_asks_about_each_call(desk):
    late1, late2, lost = ["happened"], ["cancel", "h"], ["h"]
    new = ["h", "not a number", "h", "1", "h"]
    roles = ["unassign boss=bea", ""]
    code, screen = desk.typing("since", *roles, *late1, *late2, *lost, *new, "release all")
    assert (code, desk.statuses(), desk.new_calls()) == (0, CAUGHT_UP, []), screen
    assert bt.Store(desk.path).roles() == {"boss": []}


def test_a_release_at_the_prompt_waits_until_the_rest_is_recorded(desk):
    code, screen = desk.typing("since", "", "", "release", "happened", "quit", "")
    assert (code, desk.new_calls()) == (1, ["mail late2", "pay late2"])
    assert screen.index("Accepted: record mail of r3") < screen.index("Accepted: release r2")


def test_law_21_enter_alone_lets_no_call_out(desk):
    code, screen = desk.typing("since", *[""] * 10)
    assert (code, desk.new_calls()) == (1, [])
    assert "sends 3 held calls (2 may ACT TWICE)" in screen


def test_a_sound_store_is_replaced_only_on_purpose_and_is_kept(sound):
    before, backup = sound.path.read_bytes(), (sound.folder / "b.db").read_bytes()
    assert "Give --replace" in sound.restore("b.db").stderr
    assert "nothing to restore" in sound.restore().stdout
    for _ in range(2):
        assert "still held" in sound.restore("b.db", "--replace").stdout
    assert [kept.read_bytes() for kept in sound.folder.glob("s.db.before-*/s.db")] == [before]
    assert (sound.folder / "b.db").read_bytes() == backup


def test_a_rewound_store_is_taken_as_a_backup_of_itself(sound):
    older = sound.path.read_bytes()
    bt.Store(sound.path).send(Job(name="forgotten"))
    sound.path.write_bytes(older)
    assert "still has as a backup" in sound.restore().stdout
    assert sound.statuses()["new"] == "succeeded" and bt.Store(sound.path).restored()


def test_a_store_with_a_cut_log_keeps_what_is_left_of_it(sound):
    with bt.Executive(counter.unit, sound.path, held=True) as executive:
        for name in ("kept", "cut"):
            executive.send(Job(name=name))
        crashed = shutil.copytree(sound.folder, sound.folder / "crashed")
    log = crashed / "s.db-wal"
    log.write_bytes(log.read_bytes()[:-1])
    assert bt_exec(crashed, "restore", APP, *OLGA).returncode == 1
    found = statuses(bt.Store(crashed / "s.db"))
    assert (found["kept"], "cut" in found) == ("suspended", False)


def test_a_backup_from_before_backups_knew_themselves_is_held_too(desk):
    sql("b.db", "DELETE FROM tail WHERE id = (SELECT max(id) FROM tail)")
    assert bt.Store("b.db").restored() is None
    sql("b.db", "DELETE FROM custody")
    assert "Put b.db in place" in desk.restore("b.db", "--signals", "since").stdout
    assert "Put b.db in place" not in desk.restore("b.db").stdout
    assert (desk.statuses()["late2"], desk.new_calls()) == ("suspended", [])


def test_a_backup_that_will_not_do_moves_nothing(sound):
    (sound.folder / "cut.db").write_bytes((sound.folder / "b.db").read_bytes()[:-4096])
    sound.path.write_bytes(b"")
    before = sorted(sound.folder.iterdir())
    assert "cut.db is damaged" in sound.restore("cut.db").stderr
    assert "is not a store" in sound.restore("books").stderr
    assert "there is no backup" in sound.restore("none.db").stderr
    assert "Name a backup" in sound.restore().stderr
    assert "the unit 'counter'" in bt_exec(sound.folder, "restore", JOBS, "b.db", *OLGA).stderr
    assert (sorted(sound.folder.iterdir()), sound.path.read_bytes()) == (before, b"")


def test_a_store_that_is_in_use_is_not_replaced(sound):
    with bt.Executive(counter.unit, sound.path):
        assert "Stop it first" in sound.restore("b.db", "--replace").stderr
    assert bt.Store(sound.path).restored() is None


@pytest.mark.parametrize("words", [("run", APP), ("runs",)], ids=["run", "runs"])
def test_other_commands_say_that_the_store_is_held(desk, words):
    shutil.copy("b.db", desk.path)
    for _ in range(2):
        assert "bt-exec restore APP" in bt_exec(desk.folder, *words, *DB).stderr
