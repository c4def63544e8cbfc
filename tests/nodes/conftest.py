from functools import partial

import pytest

from tests.nodes.rig import Rig


@pytest.fixture(params=["steady", "crashing"])
def rig(request):
    """Each story must end the same whether or not the driver restarts between its inputs."""
    return partial(Rig, crashing=request.param == "crashing")
