import bt_exec as bt
from bt_exec.cli.lines import Line
from bt_exec.cli.tally import MOST_CAUSES, Tally
from bt_exec.drivers.inputs import from_bytes
from tests.cli.commands import JOBS, bt_exec, event


def test_a_misspelt_type_shows_among_signals_that_are_rightly_irrelevant(capsys):
    tally = Tally()
    causes = ["it changes nothing"] * 9 + [f"nothing here listens for t{n}" for n in range(9)]
    for number, cause in enumerate(causes, 1):
        tally.add(Line(f"line {number}", from_bytes(b"{}")), bt.Reply("irrelevant", cause))
    tally.print()
    total, *told = capsys.readouterr().out.splitlines()
    assert (total, len(told)) == ("Read 18 signals: 18 irrelevant.", MOST_CAUSES)
    assert told[:2] == [
        "  irrelevant, first on line 1: it changes nothing.",
        "  irrelevant, first on line 10: nothing here listens for t0.",
    ]


def test_a_field_that_stands_beside_the_type_is_told_where_it_goes(tmp_path):
    lines = b'{"id": "1", "source": "test", "type": "job", "name": "a"}\n' + event(
        "2", "job", "test"
    )
    assert bt_exec(
        tmp_path, "simulate", JOBS, "--signals", "-", stdin=lines
    ).stderr.splitlines() == [
        'line 1: name: Field required. A signal\'s own fields go in "data": {...}',
        "line 2: name: Field required",
    ]
