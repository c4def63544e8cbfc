"""The conformance suite, on Temporal."""

from contextlib import contextmanager

import pytest

from tests.executive import test_conformance_of_features as features
from tests.executive.test_conformance import CASES, DRIVERS, play
from tests.temporalio.rig import come_to_rest, histories, pass_the_replayer, running
from tests.values.test_excluded_fields import a_rule_reads_it
from tests.values.test_unset_fields import through_a_gateway


@pytest.fixture
def drivers(connection, called):
    @contextmanager
    def temporal(unit, folder):
        with running(unit, connection) as driver:
            yield driver, lambda: come_to_rest(driver)

    yield [*DRIVERS, temporal]
    pass_the_replayer(connection, histories(connection, called))


@pytest.mark.parametrize("name", CASES)
def test_temporal_gives_the_same_calls_keys_outcome_and_entries(drivers, tmp_path, called, name):
    first, *others = (play(CASES[name], each, tmp_path, called) for each in drivers)
    assert others == [first] * len(DRIVERS)


@pytest.mark.parametrize("feature", features.FEATURES)
def test_so_does_each_feature(drivers, tmp_path, called, feature):
    first, *others = (features.play(feature, each, tmp_path, called) for each in drivers)
    assert others == [first] * len(DRIVERS)


def test_a_field_that_is_left_out_stays_unset(drivers, tmp_path, called):
    through_a_gateway(drivers[-1], tmp_path, called)


def test_an_excluded_field_is_kept_and_not_shown(drivers, tmp_path, called):
    a_rule_reads_it(drivers[-1], tmp_path, called)
