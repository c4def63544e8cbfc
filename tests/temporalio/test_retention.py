"""A worker's retention prunes a partition's state. The ledger is Temporal's own."""

from datetime import UTC, datetime

import bt_exec as bt
from tests.retention.plant import Plant, Sample, kinds, ranges
from tests.temporalio.rig import come_to_rest, running, until


def test_a_retention_forgets_samples_and_their_repeats_are_stale(connection, called):
    plant = Plant(name=called)
    with running(plant.standing(plant.loop()), connection, retention=0.1) as driver:
        first = {"id": "s1", "time": datetime.now(UTC)}
        assert driver.send(Sample(level=1), **first).accepted
        until(lambda: driver.send(Sample(level=1), **first).reason == "stale")
        come_to_rest(driver)
        assert (ranges(driver)["seen"], plant.pumped) == (0, ["pump"])
        assert kinds(driver)["call.done"] == 1 and "pump" in repr(bt.explain(driver, "r1"))
