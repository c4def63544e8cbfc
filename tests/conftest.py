import gc
import os
import tempfile

import pytest

_scratch = tempfile.TemporaryDirectory(prefix="bt-exec-tests-")


def pytest_configure(config):
    # Hypothesis would keep its caches in the checkout.
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = _scratch.name
    config.add_cleanup(_scratch.cleanup)
    # Python's default has the collector walk every library's objects again and again.
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as a worker often waits for a disk, a server or a timer."""
    return min(os.cpu_count() or 1, 8) + 1


def pytest_collection_finish():
    gc.freeze()
