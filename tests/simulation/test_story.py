import bt_exec as bt
from tests.simulation.desk import desk, request


def test_a_story_has_each_day_and_time_once_and_ends_with_where_the_run_stands():
    sim = desk(request("A", 900))
    waiting = str(bt.explain(sim, "A")).splitlines()
    assert waiting[:2] == ["Run r1 of 'refund' for A: waiting", "2026-01-01 (UTC)"]
    assert any(line.startswith("now ") and "finance" in line for line in waiting)

    sim.advance("3d")
    lines = str(bt.explain(sim.run("A"))).splitlines()
    margins = [line.split()[0] for line in lines[1:] if not line.startswith(" ")]
    assert margins == ["2026-01-01", "00:00:00", "2026-01-03", "00:00:00"]
    assert max(map(len, lines)) <= 100


def test_a_long_story_is_cut_unless_all_is_asked_for():
    sim = desk(request())
    assert "left out" in str(bt.explain(sim, "A", last=2))
    assert "left out" not in str(bt.explain(sim, "A", last=None))


def test_a_customers_words_cannot_drive_the_terminal():
    assert "\x1b" not in str(bt.explain(desk(request("\x1b[2J", reason="\x1b[2J"))))
