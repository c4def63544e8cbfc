"""Law 9: where no signal started a run, the store's identity keeps its keys apart."""

import pytest

import bt_exec as bt
from tests.executive.parts import finish, new_unit, sql


def standing(unit, work):
    unit.standing(name="round")(lambda: bt.Act(work))


def reflex(unit, work):
    unit.reflex("quiet", when=lambda site: not site.alarm, do=bt.Act(work))


def keys_sent(declare, path):
    keys, unit = [], new_unit()

    @unit.tool(grant=True)
    def work(call: bt.Call):
        keys.append(call.key)

    declare(unit, work)
    with bt.Executive(unit, path) as executive:
        finish(executive)
    return keys


@pytest.mark.parametrize("declare", [standing, reflex])
def test_law_9_a_run_that_no_signal_started_has_other_keys_in_another_store(declare, tmp_path):
    [here], [there] = keys_sent(declare, tmp_path / "a"), keys_sent(declare, tmp_path / "b")
    assert here != there


def test_law_9_a_standing_trees_next_run_has_new_keys(tmp_path):
    [first], [second] = keys_sent(standing, tmp_path / "a"), keys_sent(standing, tmp_path / "a")
    assert first != second


def test_law_9_a_restored_copy_of_a_store_gives_a_standing_run_the_same_keys(tmp_path):
    keys_sent(standing, tmp_path / "a")
    sql(tmp_path / "a", f"VACUUM INTO '{tmp_path / 'copy'}'")
    [original] = keys_sent(standing, tmp_path / "a")
    assert keys_sent(standing, tmp_path / "copy") == [original]
