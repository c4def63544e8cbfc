import shlex
import signal

import bt_exec as bt
from tests.cli.commands import DB, PLANT, bt_exec, event, rows, started, wait_for

RUN = ("run", PLANT, "--signals", "-", *DB)
HOT_THEN_COOL = event("1", "reading", "test", heat=120) + event("2", "reading", "test", heat=5)


def test_the_command_that_the_summary_gives_clears_a_unit_wide_switch(tmp_path):
    summary = bt_exec(tmp_path, *RUN, stdin=HOT_THEN_COOL).stdout
    assert "The whole unit is on the fallback of 'too hot'" in summary
    [switch] = rows(bt_exec(tmp_path, "switches", *DB, "--json"))
    assert switch.pop("since").endswith("Z")
    reason = "cool: it does not hold"
    assert switch.pop("is_released") is False
    assert switch == {"name": "too hot", "run": None, "back": "rearm", "reason": reason}
    [line] = [line for line in summary.splitlines() if line.startswith("Next: bt-exec rearm")]

    def rearm_as(name):
        words = shlex.split(line.replace("NAME", name), comments=True)[2:]
        assert bt_exec(tmp_path, *words).returncode == 0
        return bt_exec(tmp_path, *RUN)

    refused = rearm_as("sam")
    assert "sam does not hold the role operator" in refused.stderr
    assert line in refused.stdout
    assert "too hot" not in rearm_as("olga").stdout
    assert bt_exec(tmp_path, "switches", *DB).stdout == "No switch is on its fallback.\n"


def test_a_rearm_reaches_an_executive_that_is_up_and_a_stop_names_what_is_switched(tmp_path):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(HOT_THEN_COOL)
        wait_for(lambda: rows(bt_exec(tmp_path, "switches", *DB, "--json")))
        store = bt.Store(tmp_path / "s.db")
        given = bt_exec(tmp_path, "rearm", "too hot", "--as", "olga", *DB, "--json")
        asked = "rearm 'too hot' for the unit"
        assert rows(given) == [{"asked": asked, "status": "accepted", "reason": "", "detail": ""}]
        assert not store.switches()
        child.stdin.write(event("3", "reading", "test", heat=130))
        wait_for(store.switches)
        child.send_signal(signal.SIGTERM)
        assert b"Next: bt-exec rearm 'too hot' --as NAME --db s.db" in child.stdout.read()


def test_the_switch_of_one_run_is_rearmed_by_its_key_and_a_miss_says_why(tmp_path):
    batches = event("a", "batch", "test", name="A") + event("b", "batch", "test", name="B")
    assert "# 2 runs to re-arm" in bt_exec(tmp_path, *RUN, stdin=batches).stdout
    misses = {
        ("mixer",): "give --run r2",
        ("too hot",): "no switch of the unit named 'too hot' is on its fallback",
        ("mixer", "--run", "C"): "there is no run with the id or key 'C'",
    }
    for words, cause in misses.items():
        missed = bt_exec(tmp_path, "rearm", *words, "--as", "sam", *DB)
        [line] = missed.stderr.splitlines()
        assert (missed.returncode, missed.stdout, cause in line) == (1, "", True), line
    assert bt_exec(tmp_path, "rearm", "mixer", "--run", "B", "--as", "sam", *DB).returncode == 0
    bt_exec(tmp_path, *RUN)
    released = bt.Store(tmp_path / "s.db").ledger(kind="switch.released")
    assert [(entry.run, entry.data["by"]) for entry in released] == [("r3", "sam")]
