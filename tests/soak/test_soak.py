"""The quick set of random days, and checks on the soak itself."""

import ast
from pathlib import Path

import pytest

from tests.soak import report
from tests.soak.__main__ import main
from tests.soak.day import short_days
from tests.soak.days import day_of
from tests.soak.mutate import catch
from tests.soak.mutations import CALLS, MUTATIONS, Mutation, Stale
from tests.soak.themes import TALKS, THEMES

LAWS = [1, 2, 3, *range(6, 19), 21]


QUICK = [*short_days(len(THEMES) + 10), *short_days(1, "restores", on_a_store=True), 1]
QUICK += [seed for theme in TALKS[:3] for seed in short_days(5, theme)]
QUICK += short_days(1, "gateways", on_a_store=True)


@pytest.mark.parametrize("seed", sorted({*QUICK}))
def test_the_laws_hold_on_a_random_day(seed):
    violations = day_of(seed).violations()
    assert not violations, report.failure(seed, violations)


@pytest.mark.parametrize("seed", [3, 9, 24, *short_days(1, "calls", on_a_store=True)])
def test_a_seed_gives_the_same_day_again(seed):
    one, other = day_of(seed), day_of(seed)
    one.violations(replay=False)
    other.violations(replay=False)
    assert len(one.driver.history) > 100
    assert one.driver.history == other.driver.history


@pytest.mark.parametrize("seed", [*short_days(2), *short_days(1, "gateways")])
def test_a_day_is_the_same_when_every_record_is_decoded_anew(seed, monkeypatch):
    with_live_records, without = day_of(seed), day_of(seed)
    with_live_records.violations(replay=False)
    monkeypatch.setattr("bt_exec.kernel.state.live.MOST_BYTES_KEPT", -1)
    monkeypatch.setattr("tests.soak.in_memory.STEPS_A_FLUSH", 1)
    without.violations(replay=False)
    assert with_live_records.driver.history == without.driver.history


def test_the_checker_shares_no_code_with_the_kernel():
    here = Path(__file__).parent
    outside = ("spec", "receivers", "reasoners", "senders", "jobs", "talks.terms")
    allowed = tuple(f"tests.soak.{name}" for name in (*outside, "checker"))
    for file in [
        *(here / f"{name.replace('.', '/')}.py" for name in outside),
        *here.glob("checker/**/*.py"),
    ]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", None) or node.names[0].name
                is_ours = name.startswith(("bt_exec", "tests"))
                assert not is_ours or name.startswith(allowed)


def test_every_mutation_still_applies():
    assert {mutation.law for mutation in MUTATIONS} == {*LAWS}
    for mutation in MUTATIONS:
        mutation.compiled()


@pytest.mark.parametrize(
    "function", ["kernel.flow.gate:judge", "kernel.flow.gate:gone", "kernel.gone:judge"]
)
def test_a_mutation_that_no_longer_applies_is_an_error(function):
    with pytest.raises(Stale, match=function):
        Mutation(12, "stale", function, "no such text", "").compiled()


@pytest.mark.parametrize("law", LAWS)
def test_breaking_a_law_is_caught_by_a_check_of_that_law(law):
    assert catch(next(mutation for mutation in MUTATIONS if mutation.law == law), most_days=200)


def test_a_failure_prints_its_seed_and_the_seed_replays_it(capsys):
    with CALLS[0].applied():
        assert main(["--seed", "0", "--steps", "1000"]) == 1
        advice, finding = capsys.readouterr().out.splitlines()[1:3]
        assert main(advice.split()[-2:]) == 1
    assert finding in capsys.readouterr().out.splitlines()
    assert main(advice.split()[-2:]) == 0
