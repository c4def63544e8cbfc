import pytest

from benchmarks.table import Bound, Figure, Row, amount, best


@pytest.mark.parametrize(
    ("values", "cells", "fails"),
    [
        ([90, 95, 10], "90.0% (10.0 to 95.0) | ≥ 70%: holds | ≥ 90%: holds", False),
        ([70], "70.0% | ≥ 70%: holds | ≥ 90%: **missed**", False),
        ([69, 60, 99], "69.0% (60.0 to 99.0) | ≥ 70%: **missed** | ≥ 90%: **missed**", True),
    ],
)
def test_a_verdict_follows_from_the_median(values, cells, fails):
    row = Row("Kept", Figure(values, "%"), must=Bound("≥", 70), aim=Bound("≥", 90))
    assert (str(row), row.fails) == (f"| Kept | {cells} |", fails)


def test_ratios_and_the_best_peer_are_taken_within_a_round():
    faster = best(max, [Figure([1, 40], "steps/s"), Figure([2, 10], "steps/s")])
    assert Figure([10, 80], "steps/s").over(faster).values == [5, 2]


def test_amounts_have_three_significant_digits_or_are_whole():
    shown = [amount(value, "ms") for value in (0, 0.012345, 1.5, 12345.6)]
    assert shown == ["0 ms", "0.0123 ms", "1.50 ms", "12,346 ms"]
