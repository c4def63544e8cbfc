import os
import re
import shutil

import pytest

from benchmarks.temporal_server import DevServer
from bt_exec.drivers.temporalio.connection import Connection

# By default a timer may be a second late and a deletion half a minute, which only makes tests wait.
PROMPT = ["--dynamic-config-value", 'history.timerProcessorMaxTimeShift="10ms"']
PROMPT += ["--dynamic-config-value", 'history.transferProcessorUpdateAckInterval="1s"']


@pytest.fixture(scope="package")
def program():
    if not shutil.which("temporal"):
        pytest.skip("there is no `temporal` program on PATH. It is conda-forge's temporalio-cli.")
    with pytest.MonkeyPatch.context() as patch:
        # A developer's own settings must not send the tests to a real namespace.
        for name in [name for name in os.environ if "TEMPORAL_" in name]:
            patch.delenv(name)
        patch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
        yield


@pytest.fixture(scope="package")
def server(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("temporal")
    with DevServer(folder, *PROMPT, "--namespace", "alone") as running:
        yield running


@pytest.fixture
def connection(server):
    with Connection(server.address) as connected:
        yield connected


@pytest.fixture
def called(request):
    """A name for a unit that no other test has."""
    return re.sub(r"\W+", "-", request.node.name)[-100:]
