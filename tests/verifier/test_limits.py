"""A search that is cut short never reads as a pass, and wrong examples are named."""

import json
from itertools import count

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier import replaying
from bt_exec.temporal import signal
from tests.cli.commands import ROOT, bt_exec
from tests.verifier import units
from tests.verifier.units import Go, Job, Note, jobs, on_job, shop, tool
from tests.verifier.unreduced import searched, space_of

FAULTY = ROOT / "tests/faulty/missing_undo.py"


@pytest.mark.parametrize("limit", [{"max_states": 5}, {"max_seconds": 1e-6}])
def test_a_limit_makes_the_verdict_false(limit):
    verdict = bt.verify(units.last_item(), **limit)
    assert not verdict and verdict.outcome == "incomplete" and not verdict.counterexample
    assert str(verdict).startswith("INCOMPLETE") and "PASSED" not in str(verdict)


def test_an_endless_tree_is_verified_only_up_to_a_horizon():
    unit = shop()
    ping = tool(unit, "ping")
    unit.standing(name="beat")(lambda: bt.Every(1, bt.Act(ping, {"name": "x"})))
    bounds = {"faults": 0, "crashes": 0, "instant": [ping]}
    assert bt.verify(bt.Examples(unit, **bounds), max_states=50).outcome == "incomplete"
    verdict = bt.verify(bt.Examples(unit, horizon=3, **bounds))
    assert verdict and verdict.met_the_horizon and "the first 3s" in str(verdict)


def test_a_function_with_state_of_its_own_spoils_the_search():
    unit, calls = shop(), count()
    unit.reducer(on=Job)(lambda world: setattr(world, "stock", next(calls)))
    verdict = bt.verify(bt.Examples(unit, signals=jobs("a")))
    assert verdict.outcome == "incomplete" and "state of its own" in verdict.cut_short


def test_each_sampled_path_is_played_to_its_end(monkeypatch):
    search = searched(space_of(units.last_item(faults=1, crashes=0)))
    paths, exact, reached = search.samples(12), replaying._play, []

    def play(space, before, move, after, *more):
        reached.append(after)
        return exact(space, before, move, after, *more)

    monkeypatch.setattr(replaying, "_play", play)
    replaying.compare(search.space, paths)
    assert {*reached} == {state for path in paths for _, state in path}
    assert len(reached) < sum(map(len, paths))


class Count(bt.Signal, type="count"):
    value: int | str


def counting(value, items=lambda signal: [signal.value]):
    """The value is in a signal, a stash and a call's arguments while time passes."""
    unit = shop()

    @unit.tool(grant=True, resend="same-key")
    def pay(item: int | str, call: bt.Call) -> None: ...

    each = bt.Steps(bt.Wait(1), bt.Act(pay, lambda item: {"item": item}))
    unit.tree(on=Count, name="count")(lambda: bt.ForEach(items, each))
    examples = bt.Examples(unit, signals=[Count(value=value)], faults=1, crashes=0)
    examples.invariant(name="intact")(lambda landed: all(p.item == value for p in landed(pay)))
    return bt.verify(examples)


@pytest.mark.parametrize(
    "text", ["7500000000000000", "731101000002", '{"due":5,"seq":731101000002}']
)
def test_text_that_looks_like_the_searchs_own_numbers_is_like_any_other(text):
    verdict = counting(text)
    assert verdict and verdict.states == counting("plain").states


def test_a_number_that_looks_like_an_instant_is_not_moved():
    assert counting(7_500_000_000_000_000)


def test_a_number_that_looks_like_a_position_is_refused():
    assert "the number 731101000002 looks like" in counting(731_101_000_002).cut_short


def test_so_is_one_that_a_function_has_made():
    verdict = counting("731500000000", lambda signal: [int(signal.value)])
    assert "the number 731500000000 looks like" in verdict.cut_short


def test_progress_is_reported(monkeypatch):
    monkeypatch.setattr("bt_exec.analysis.verifier.verification._REPORT_EVERY", 0)
    seen = []
    verdict = bt.verify(units.last_item(faults=0), progress=seen.append)
    assert seen[0].states < seen[-1].states <= verdict.states


def asks():
    return on_job(shop(), bt.AskPerson("boss", "Well?", answer=str, into="text"), state=Note)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"signals": []}, "nothing would happen"),
        ({"signals": Job(name="a")}, "Give a list"),
        ({"signals": [Job]}, "Give a signal object"),
        ({"signals": [Go()]}, "takes no signal 'go'"),
        ({"signals": [{"type": "job", "data": {}}]}, "name"),
        ({"faults": -1}, "faults is -1"),
        ({"moments": [9], "horizon": 5}, "beyond the horizon"),
        ({"answers": {"chef": ["x"]}}, "one of its roles"),
        ({"answers": {"boss": []}}, "at least one"),
        ({"answers": {}}, "asks the role boss a question"),
        ({"answers": {"boss": [5]}}, "does not fit"),
        ({"reliable": ["pay"]}, "one of this unit's tools"),
    ],
)
def test_wrong_examples_are_named(given, said):
    with pytest.raises(bt.DefinitionError, match=said):
        bt.verify(bt.Examples(asks(), **{"signals": jobs("a"), "answers": {"boss": ["x"]}} | given))


def test_a_property_of_a_signal_that_cannot_come_is_an_error():
    examples = units.last_item()
    examples.require("never", ~signal(Go))
    with pytest.raises(bt.DefinitionError, match="takes no signal 'go'"):
        bt.verify(examples)


def test_the_command_tells_saves_and_shows_a_counterexample(tmp_path):
    ended = bt_exec(tmp_path, "verify", FAULTY, "--view", "found.html")
    assert ended.returncode == 1
    assert "4. charge for Oslo ends refused" in ended.stdout
    assert "Breaks 'every aborted saga" in (tmp_path / "found.html").read_text()
    assert ended.stdout.endswith("The page is in found.html.\n")
    words = ended.stdout.splitlines()[-2].removeprefix("Replay it: bt-exec ").split()
    replayed = bt_exec(tmp_path, *words, "--json")
    assert json.loads(replayed.stdout.splitlines()[0])["status"] == "failed"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ((FAULTY, "--faults", 0, "--crashes", 0), 0, "PASSED"),
        (("trees.refund_desk", "--only", "human", "--max-states", 3), 1, "INCOMPLETE"),
        (("tests.cli.jobs",), 2, "declares no examples"),
    ],
)
def test_the_command_exits_0_only_for_a_pass(tmp_path, words, code, said):
    ended = bt_exec(tmp_path, "verify", *words)
    assert ended.returncode == code and said in ended.stdout + ended.stderr
    assert not [*tmp_path.iterdir()]
