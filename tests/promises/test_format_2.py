"""The tests of format 1, on a store that the same application has left in format 2."""

import re

import pytest

from bt_exec.drivers.store import damage
from tests.executive.parts import sql
from tests.promises.format_1 import restore
from tests.promises.format_2 import DUMP
from tests.promises.test_format_1 import (  # noqa: F401
    test_each_run_is_told_and_drawn,
    test_every_run_is_finished_and_nothing_is_done_twice,
    test_it_is_read_whole,
)


@pytest.fixture
def path(tmp_path):
    return restore(tmp_path / "depot.db", DUMP)


@pytest.fixture
def stored():
    return int(re.match(r"-- (\d+) entries", DUMP.read_text(encoding="utf-8"))[1])


def test_it_has_every_kind_of_record_and_each_checksum_holds(path):
    assert sql(path, "PRAGMA user_version") == [(2,)]
    for table in ("tail", "state", "large", "runs", "ledger", "inbox", "replies", "custody"):
        assert sql(path, f"SELECT 1 FROM {table}"), table
    damage.require_whole(path)
