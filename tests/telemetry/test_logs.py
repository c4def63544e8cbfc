import logging
import re
import sqlite3
from contextlib import closing

import pytest

import bt_exec as bt
from bt_exec.drivers.logs import LEVELS
from bt_exec.views.wording import WORDS
from tests.cli.commands import DB, JOBS, bt_exec, job
from tests.executive.parts import Job, new_unit, on_each_job, one_call


def work_on(unit, path, name="a"):
    with bt.Executive(unit, path) as executive:
        executive.send(Job(name=name))
        executive.wait_until_idle()
    return executive


def lost(name: str):
    raise TimeoutError(name)


def test_info_tells_a_runs_outline_in_words_with_attributes_to_filter_by(tmp_path, caplog):
    caplog.set_level(logging.INFO, "bt_exec")
    executive = work_on(one_call(), tmp_path / "db")
    of_the_run = [record for record in caplog.records if record.run == "r1"]
    assert [(r.levelname, r.unit, r.kind, r.getMessage()) for r in of_the_run] == [
        ("INFO", "jobs", "run.started", "r1: A run of 'job' starts for a."),
        ("INFO", "jobs", "run.ended", "r1: The run has succeeded."),
    ]
    assert of_the_run[-1].seq == next(executive.ledger(kind="run.ended")).seq


def test_an_entry_of_no_run_is_told_under_the_units_name(tmp_path, caplog):
    caplog.set_level(logging.INFO, "bt_exec")
    work_on(one_call(), tmp_path / "db")
    assert {r.getMessage().split(":")[0] for r in caplog.records if r.run is None} == {"jobs"}


def test_debug_has_every_entry_once_in_order(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "bt_exec")
    executive = work_on(one_call(), tmp_path / "db")
    assert [(r.seq, r.kind) for r in caplog.records] == [
        (entry.seq, entry.kind) for entry in executive.ledger()
    ]


def test_what_needs_a_person_warns_and_users_text_stays_on_its_line(tmp_path, caplog):
    work_on(one_call(lost, resend="never"), tmp_path / "db", "%s {0}\nERROR forged \x1b[2J")
    [record] = caplog.records
    assert (record.levelname, record.kind) == ("WARNING", "call.in_doubt")
    assert record.getMessage().endswith(r"%s {0}\nERROR forged \x1b[2J.")


def test_an_exception_in_a_node_is_an_error(tmp_path, caplog):
    def broken():
        return 1 / 0

    work_on(on_each_job(new_unit(), lambda: bt.Condition(broken)), tmp_path / "db")
    assert [(r.levelname, r.kind) for r in caplog.records] == [("ERROR", "node.failed")]


def test_a_round_that_is_not_committed_is_not_logged_but_the_stop_is(tmp_path, caplog):
    caplog.set_level(logging.INFO, "bt_exec")
    with pytest.raises(bt.StoreError), bt.Executive(one_call(), tmp_path / "db") as executive:
        with closing(sqlite3.connect(tmp_path / "db")) as db:
            db.execute(
                "CREATE TRIGGER t BEFORE INSERT ON tail BEGIN SELECT RAISE(ABORT, 'full'); END"
            )
        caplog.clear()
        executive.send(Job(name="a"))
    [record] = caplog.records
    assert (record.levelname, record.kind) == ("CRITICAL", "executive.stopped")
    assert record.getMessage().endswith("full")


def test_a_handler_that_raises_does_not_stop_the_executive(tmp_path, monkeypatch):
    class Broken(logging.Handler):
        def emit(self, record):
            raise OSError(record.kind)

    monkeypatch.setattr(logging.getLogger("bt_exec"), "handlers", [Broken()])
    assert work_on(one_call(lost, resend="never"), tmp_path / "db").run("a").status == "in_doubt"


def test_a_record_about_no_entry_has_the_attributes_too(caplog):
    logging.getLogger("bt_exec").warning("%d%% slow", 1)
    assert logging.Formatter("%(run)s %(message)s").format(caplog.records[0]) == "None 1% slow"


def test_each_kind_with_a_level_exists():
    assert LEVELS.keys() - WORDS.keys() == set()


def test_the_command_takes_its_level_from_the_environment(tmp_path):
    words = ("run", JOBS, "--signals", "-", *DB)
    ended = bt_exec(tmp_path, *words, stdin=job("a"), BT_EXEC_LOG="INFO")
    assert re.search(r"^\d{4}-\S+Z info: r1: The run has succeeded\.$", ended.stderr, re.M)
    wrong = bt_exec(tmp_path, *words, BT_EXEC_LOG="loud")
    assert (wrong.returncode, wrong.stderr) == (
        2,
        "error: BT_EXEC_LOG is 'loud'. Use one of: debug, info, warning, error.\n",
    )
