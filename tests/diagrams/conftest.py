import shutil

import pytest

from tests.browser import browser, page

__all__ = ["browser", "page"]


@pytest.fixture(params=["dot", "pygraphviz"])
def each_graphviz(request, monkeypatch):
    if request.param == "pygraphviz":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("dot"):
        pytest.skip("there is no dot on PATH")
