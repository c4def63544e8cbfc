from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from tests.cli.commands import DB, DESK, bt_exec, request, rows, started, statuses, wait_for

RUN = ("run", DESK, "--signals", "-", *DB, "--json")


def test_answers_given_while_nothing_runs_are_judged_by_the_next_run(tmp_path):
    bt_exec(tmp_path, *RUN, stdin=request("A", 600) + request("B", 700) + request("C", 800))
    requests = {row["key"]: row for row in rows(bt_exec(tmp_path, "approvals", *DB, "--json"))}
    assert requests["A"]["tool"] == "pay"
    assert requests["A"]["arguments"] == {"order": "A", "amount": "600.00"}
    answers = [("approve", "A", "fiona"), ("reject", "B", "fiona"), ("approve", "C", "sam")]
    for verb, key, name in answers:
        assert bt_exec(tmp_path, verb, requests[key]["id"], "--as", name, *DB).returncode == 0
    assert statuses(bt_exec(tmp_path, *RUN)) == {"A": "succeeded", "B": "failed", "C": "waiting"}
    for closed in (requests["A"]["id"], "unheard-of"):
        again = bt_exec(tmp_path, "approve", closed, "--as", "fiona", *DB)
        assert (again.returncode, len(again.stderr.splitlines())) == (1, 1)


def test_an_executive_that_is_waiting_for_input_gives_its_verdict_on_an_answer(tmp_path):
    with started(tmp_path, *RUN) as child:
        child.stdin.write(request("A", 600))
        wait_for((tmp_path / "bank.db").exists)
        store = bt.Store(tmp_path / "s.db")
        wait_for(store.approvals)
        approve = ("approve", store.approvals()[0].id, *DB, "--json", "--as")
        refused = bt_exec(tmp_path, *approve, "sam")
        assert (refused.returncode, rows(refused)[0]["reason"]) == (1, "unauthorised")
        assert rows(bt_exec(tmp_path, *approve, "fiona"))[0]["status"] == "accepted"
        wait_for(lambda: store.run("A").status == "succeeded")


def test_whoever_answers_while_nothing_runs_is_told_what_to_expect(tmp_path):
    def command(*words):
        return CliRunner().invoke(app, [*words, "--db", str(tmp_path / "s.db")])

    bt_exec(tmp_path, *RUN, stdin=request("A", 600))
    [asked] = bt.Store(tmp_path / "s.db").approvals()
    assert "waiting  for finance to approve pay" in command("runs").stdout
    by_key = command("approve", "A", "--as", "fiona")
    assert (by_key.exit_code, f"{asked.id} is for pay" in by_key.stderr) == (1, True)
    assert "waits for an executive" not in command("approvals").stdout
    by_sam, by_fiona = (command("approve", asked.id, "--as", name) for name in ("sam", "fiona"))
    assert "sam does not hold the role finance" in by_sam.stderr
    assert (by_fiona.stderr, "No executive is up" in by_fiona.stdout) == ("", True)
    assert f"of fiona to {asked.id} waits for an executive" in command("approvals").stdout
