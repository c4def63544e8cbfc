import pytest

from tests.assurance.rig import Rig


@pytest.fixture
def r():
    """Whatever a test does with it must also replay (law 19)."""
    rig = Rig()
    yield rig
    rig.check_replay()
