"""People read evidence rounded. The world keeps it exact."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.model.values import shown
from bt_exec.views.wording import sentence


class Gauge(BaseModel):
    gap: Fraction = Fraction(0)


class Measured(bt.Signal, type="measured"):
    pass


class Objects(bt.Monitor):
    def __init__(self, value: Any) -> None:
        super().__init__("objects")
        self.value = value

    def check(self, duty):
        return bt.Breach("too near", {"gap": self.value})


def switched(value):
    unit = bt.Unit("dock", world=Gauge)

    @unit.reducer
    def note(gauge: Gauge, signal: Measured) -> None:
        gauge.gap = Fraction(3.03)

    @unit.tree(on=Measured)
    def near() -> bt.Behaviour:
        return bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(1), monitors=[Objects(value)])

    sim = bt.Simulator(unit)
    sim.send(Measured())
    return unit, sim


@pytest.mark.parametrize(
    ("value", "read"),
    [
        (Fraction(3.03), "3.03"),
        (Fraction(303, 100), "3.03"),
        (Fraction(-1, 3), "-0.333333"),
        (1.01 * 3, "3.03"),
        (Decimal(3.03), "3.03"),  # noqa: RUF032
        (np.float32(3.03), "3.03"),
        (np.array([[3.03, 1e-9]], np.float32), "[[3.03, 1e-09]]"),
        (1234567.891, "1234567.89"),
        (Decimal("1234567.80"), "1234567.80"),
        (2**70, str(2**70)),
        (float("nan"), "NaN"),
        ("2026/1043", "2026/1043"),
    ],
)
def test_a_story_has_a_number_as_people_write_it(value, read):
    story = " ".join(str(bt.explain(switched(value)[1])).split())
    assert f"Evidence: gap={read}." in story


def test_the_world_stays_exact_and_reads_rounded():
    _, sim = switched(0)
    change = next(sim.ledger(kind="world.changed"))
    assert sim.world.gap == Fraction(change.data["changes"]["gap"]) == Fraction(3.03)
    assert sentence(change.kind, change.data) == "The world changes: gap=3.03."


def test_the_viewer_has_evidence_rounded(tmp_path):
    bt.replay(switched(np.float32(3.03))[1]).save(tmp_path / "replay.html")
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    assert "gap=3.03." in page
    assert "3.0299" not in page


def test_a_ledger_that_has_fractions_as_text_still_replays_and_reads(monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(shown, "Fraction", type("Unknown", (), {}))
        unit, sim = switched(Fraction(3.03))
    assert next(sim.ledger(kind="simplex.switched")).data["evidence"]["gap"] == str(Fraction(3.03))
    assert bt.check_replay(unit, sim)
    assert "gap=3.03." in str(bt.explain(sim))


def test_a_different_number_is_not_taken_for_the_same():
    assert not shown.is_shown_alike({"gap": ["1/3"]}, {"gap": [0.33]})
    assert not shown.is_shown_alike({"gap": "1.5"}, {"gap": 1.5})
