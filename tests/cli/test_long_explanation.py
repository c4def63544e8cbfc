"""A standing run of many turns is still explained on a screen or two."""

import bt_exec as bt
from bt_exec.views.excerpt import MOST_TURNING_POINTS
from bt_exec.views.explanation import explain
from tests.cli.commands import DB, bt_exec, rows
from tests.cli.plant import Reading, unit


def take_turns(plant, turns, heat=1):
    for _ in range(turns):
        plant.send(Reading(heat=heat))


def test_an_old_switch_is_told_however_many_turns_follow_it():
    plant = bt.Simulator(unit)
    take_turns(plant, 100)
    take_turns(plant, 1000, heat=120)
    lines = list(explain(plant, "furnace", last=3))
    assert [line.text[:32] for line in lines] == [
        "A run of 'furnace' starts.",
        "... 300 steps left out",
        "Control switches to the fallback",
        "... 2,998 steps left out",
        "vent() is proposed.",
        "The gate allows vent. Attempt 1 ",
        "vent is done.",
        "The fallback of 'too hot' has co",
        "It is waiting for a signal or a ",
    ]


def test_only_the_last_turning_points_are_told_and_every_step_is_accounted_for():
    plant = bt.Simulator(unit)
    for _ in range(30):
        take_turns(plant, 1, heat=120)
        take_turns(plant, 2)
        plant.rearm("too hot", by="olga")
    take_turns(plant, 5)
    whole, part = (list(explain(plant, "furnace", last=n)) for n in (None, 3))
    assert sum(line.left_out or 1 for line in part) == len(whole)
    turning_points = [line for line in whole if line.text.startswith("Control")]
    assert [line for line in part if line in turning_points] == (
        turning_points[-MOST_TURNING_POINTS:]
    )
    assert turning_points[-1].text.endswith("olga re-arms 'too hot'.")


def test_the_command_says_that_it_shows_the_latest_part_and_how_to_see_the_rest(tmp_path):
    with bt.Executive(unit, tmp_path / "s.db") as plant:
        for _ in range(40):
            plant.send(Reading(heat=1))
            plant.wait_until_idle()
    table = bt_exec(tmp_path, "explain", "furnace", *DB).stdout
    assert "its latest 100 steps" in table
    assert "... 20 steps left out" in table
    whole = rows(bt_exec(tmp_path, "explain", "furnace", "--all", *DB, "--json"))
    assert sum(row["text"] == "burn is done." for row in whole) == 40
