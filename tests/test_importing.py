"""Each public name is loaded when it is first used."""

import subprocess
import sys


def test_importing_the_package_loads_no_library():
    code = "import sys, bt_exec; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "bt_exec" in loaded
    assert {"pydantic", "py_trees", "bt_exec.kernel"}.isdisjoint(loaded)
