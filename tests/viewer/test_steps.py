import json

import pytest
from typer.testing import CliRunner

import bt_exec as bt
from bt_exec.cli.app import app
from bt_exec.views.diagram import RunHistory, id_of
from tests.diagrams.subjects import Go, bad_day, replanned, started, tool, unit_of
from tests.refund_desk.signals import closed, compromised, requested
from tests.refund_desk.simulated import Desk


def data_of(*subject, **options):
    return json.loads(bt.replay(*subject, **options).json())


def seqs(data):
    return [entry[0] for step in data["steps"] for entry in step["entries"]]


def shown_at(data, step):
    return {id: [s for at, s in track if at <= step][-1] for id, track in data["boxes"].items()}


def command(*words):
    return CliRunner().invoke(app, ["replay", *map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize("play", [bad_day, replanned])
def test_every_entry_of_a_run_is_in_one_step_with_the_statuses_of_that_moment(play):
    sim = play()
    for run in sim.runs(responses=True):
        data, history = data_of(run), RunHistory(sim, run.id)
        assert seqs(data) == sorted(set(seqs(data)))
        assert {entry.seq for entry in sim.ledger(run=run.id)} <= set(seqs(data))
        for index, step in enumerate(data["steps"]):
            then = history.statuses_at(step["entries"][-1][0])
            expected = {id_of(path): status for path, status in then.items() if status != "idle"}
            shown = shown_at(data, index).items()
            assert {id: s for id, s in shown if s not in ("idle", "absent")} == expected


def test_it_has_the_signals_that_moved_the_run_and_nothing_of_other_orders():
    desk = Desk(requested(amount="900"), requested("SECRET", "800"), compromised(), closed())
    data = data_of(desk, "A")
    story = " ".join(step["text"] for step in data["steps"])
    assert "It says: order=A, amount=900" in story
    assert "credential.compromised" in story and "'leaked key' fires" in story
    assert "SECRET" not in json.dumps(data)


def test_the_world_starts_as_the_run_found_it():
    desk = Desk(closed("B"), compromised(), requested())
    world = dict(data_of(desk, "A")["world"])
    assert world["compromised"][0][1] == "true"
    assert 'closed["B"]' not in world and 'requested["A"]' in world


def test_a_long_run_keeps_its_latest_entries_and_says_so():
    sim = started(lambda unit: bt.Steps(bt.Wait(1), bt.Every(1, bt.Act(tool(unit, "look")))))
    sim.advance(30)
    data = data_of(sim, last=10)
    own = [entry.seq for entry in sim.ledger(run="it")]
    assert seqs(data) == own[-10:]
    assert data["caption"].endswith(f"its first {len(own) - 10} entries are left out")
    assert shown_at(data, 0)[id_of("job/wait")] == "succeeded"


def test_a_large_number_is_not_left_for_javascript_to_round():
    def build(unit):
        def count() -> int: ...

        return bt.Act(unit.tool(count, effect="none", simulate=lambda: 2**53 + 1))

    fields = [f for s in data_of(started(build))["steps"] for e in s["entries"] for f in e[3]]
    assert ["result", "9007199254740993"] in fields


def test_a_running_executive_can_be_replayed(tmp_path):
    with bt.Executive(unit_of(lambda unit: bt.Wait(600)), tmp_path / "s.db") as executive:
        executive.send(Go())
        assert [*shown_at(data_of(executive), 99).values()] == ["running"]


def test_the_command_writes_the_same_page_from_a_store(tmp_path):
    (sim := bad_day()).save(db := tmp_path / "s.db")
    ended = command("A-4", "--db", db, "-o", file := tmp_path / "a.html")
    assert ended.exit_code == 0 and "A replay of refund for A-4" in ended.stdout
    assert file.read_text(encoding="utf-8") == bt.replay(sim, "A-4").html()

    for words, code, complaint in [
        (["A-0", "-o", file], 1, "no run with the id or key 'A-0'"),
        (["A-4", "-o", db], 2, "End it in .html"),
        (["A-4", "-o", tmp_path / "no" / "a.html"], 1, "cannot write"),
        (["A-4", "-o", file, "--fold", "setle"], 2, "Did you mean 'settle'"),
    ]:
        ended = command(*words, "--db", db)
        assert ended.exit_code == code and complaint in ended.stderr


def test_what_has_no_ledger_is_refused():
    with pytest.raises(bt.DefinitionError, match="Give a run, a simulator"):
        bt.replay(bt.Unit("idle"))
    with pytest.raises(bt.DefinitionError, match="last is 0"):
        bt.replay(replanned(), last=0)
