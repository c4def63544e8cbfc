import pytest

from tests.refund_desk.embedded import SETTINGS
from tests.server.rig import served
from trees.refund_desk import unit


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """One refund desk for a file's tests, so each uses orders of its own."""
    folder = tmp_path_factory.mktemp("desk")
    with pytest.MonkeyPatch.context() as patch:
        for name in SETTINGS:
            patch.delenv(name, raising=False)
        patch.setenv("BANK_BOOKS", str(folder / "books"))
        with served(unit, folder, BT_EXEC_READERS="sam") as client:
            yield client
