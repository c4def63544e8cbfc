from contextlib import ExitStack

import pytest

from tests.browser import browser, page
from tests.console.till import Till
from tests.server.rig import served

__all__ = ["browser", "page"]


@pytest.fixture
def serve(page, tmp_path):
    """Serves a unit until the test ends. The page leaves first, or it would miss its server."""
    with ExitStack() as stack:
        yield lambda unit, **settings: stack.enter_context(served(unit, tmp_path, **settings))
        page.goto("about:blank")


@pytest.fixture
def till():
    yield (till := Till())
    till.is_open.set()
