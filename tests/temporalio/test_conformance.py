"""The conformance suite, on Temporal."""

from contextlib import contextmanager

import pytest

from tests.executive.test_conformance import CASES, DRIVERS, play
from tests.temporalio.rig import come_to_rest, histories, pass_the_replayer, running


@pytest.mark.parametrize("name", CASES)
def test_temporal_gives_the_same_calls_keys_outcome_and_entries(connection, tmp_path, called, name):
    @contextmanager
    def temporal(unit, folder):
        with running(unit, connection) as driver:
            yield driver, lambda: come_to_rest(driver)

    first, *others = (play(CASES[name], each, tmp_path, called) for each in [*DRIVERS, temporal])
    assert others == [first] * len(DRIVERS)
    pass_the_replayer(connection, histories(connection, called))
