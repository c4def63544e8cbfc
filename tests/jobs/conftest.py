from functools import partial

import pytest

from tests.jobs.robot import Robot


@pytest.fixture(params=["steady", "crashing"])
def robot(request):
    """Each story must end the same whether or not the driver restarts between its inputs."""
    return partial(Robot, crashing=request.param == "crashing")
