import bt_exec as bt
from bt_exec.cli.tally import MOST_CAUSES, Tally


def test_a_misspelt_type_shows_among_signals_that_are_rightly_irrelevant(capsys):
    tally = Tally()
    causes = ["it changes nothing"] * 9 + [f"nothing here listens for t{n}" for n in range(9)]
    for number, cause in enumerate(causes, 1):
        tally.add(f"line {number}", bt.Reply("irrelevant", cause))
    tally.print()
    total, *told = capsys.readouterr().out.splitlines()
    assert (total, len(told)) == ("Read 18 signals: 18 irrelevant.", MOST_CAUSES)
    assert told[:2] == [
        "  irrelevant, first on line 1: it changes nothing.",
        "  irrelevant, first on line 10: nothing here listens for t0.",
    ]
