"""A program written against a release keeps working in every later one."""

import subprocess
import sys

import pytest

import bt_exec as bt
from tests.promises import surface
from tests.promises.surface import python, reference
from tests.promises.surface.comparison import compare

COMMITTED = surface.SNAPSHOT.read_text(encoding="utf-8")


def test_the_api_the_commands_and_the_routes_are_as_in_the_snapshot():
    now = surface.current()
    if changes := compare(COMMITTED, now):
        advice = (
            "Undo each break." if changes.breaks else f"To keep that for ever: {surface.UPDATE}"
        )
        pytest.fail(f"The public surface has changed.\n{changes}\n{advice}", pytrace=False)
    assert "does not exist" not in now


def test_the_reference_names_every_public_name_and_no_other():
    assert reference.names() == python.exported()
    assert reference.members().keys() - python.exported() == python.RESULTS.keys()


def test_a_real_change_is_seen(monkeypatch):
    monkeypatch.delattr(bt.Unit, "budget")
    monkeypatch.setitem(bt.Retry.__init__.__kwdefaults__, "pause", 1)
    monkeypatch.setattr(bt.Simulator, "step", lambda self, *, quietly=False: None)
    changes = compare("\n".join(python_lines()), "\n".join(python.facts()))
    assert changes.breaks == [
        "changed: bt.Retry: the default of pause was 0, and is 1",
        "removed: bt.Unit.budget(name, *, limit, per, reason='')",
    ]
    assert "widened: bt.Simulator.step(*, quietly=False)" in changes.additions


def python_lines():
    return COMMITTED.split("# Python\n")[1].split("\n\n")[0].splitlines()


RUN = "bt-exec run\nbt-exec run  "


@pytest.mark.parametrize(
    ("before", "after", "problem"),
    [
        ("bt.f()", "", "removed: bt.f()"),
        ("bt.f(a)", "bt.f(b)", "a is gone"),
        ("bt.f(a, b)", "bt.f(b, a)", "a has lost its position"),
        ("bt.f(a, b=1)", "bt.f(a, *, b=1)", "b has lost its position"),
        ("bt.f(a)", "bt.f(a, /)", "a can no longer be given by name"),
        ("bt.f(a=1)", "bt.f(a)", "the default of a was 1, and is gone"),
        ("bt.f(a)", "bt.f(a, *, b)", "b is new and required"),
        ("bt.f(*a)", "bt.f(b=1, *a)", "* has lost its position"),
        ("bt.f(a: 'x' | 'y')", "bt.f(a: 'x')", "a can no longer be 'y'"),
        ("bt.f(a)", "bt.f(a: 'x')", "a can no longer be anything else"),
        ("bt.f(a)", "async bt.f(a)", "removed"),
        ("bt.A.b", "bt.A.b()", "is now '()'"),
        ("bt.A.b: 'x' | 'y'", "bt.A.b: 'x' | 'z'", "it can no longer be 'y'"),
        (RUN + "--slots VALUE = 64", RUN + "--slots VALUE = 8", "removed"),
        (RUN + "--db VALUE", RUN + "--db VALUE, required", "it is now required"),
        ("bt-exec run", RUN + "--db VALUE, required", "new: "),
        ("GET /a\nGET /a  answers 200 .id: string", "GET /a", "removed"),
    ],
)
def test_a_break_is_told_as_one(before, after, problem):
    assert problem in compare(before, after).breaks[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "bt.f(a)"),
        ("bt.f(a)", "bt.f(a, b=1, *, c=2)"),
        ("bt.f(a)", "bt.f(a=1)"),
        ("bt.f(a, /)", "bt.f(b)"),
        ("bt.f(*, a=1)", "bt.f(a=1)"),
        ("bt.f(a: 'x')", "bt.f(a: 'x' | 'y')"),
        ("bt.A.b: 'x'", "bt.A.b: 'x' | 'y'"),
        ("bt-exec run", RUN + "--quiet"),
        (RUN + "--db VALUE, required", RUN + "--db VALUE"),
        ("", RUN + "--db VALUE, required"),
    ],
)
def test_an_addition_is_no_break(before, after):
    changes = compare(before, after)
    assert changes.additions
    assert not changes.breaks


def test_importing_loads_no_driver_and_no_heavy_library():
    code = "import sys, bt_exec; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unneeded = {"bt_exec.drivers", "bt_exec.nodes", "networkx", "rich", "sqlite3", "typer"}
    assert "bt_exec" in loaded
    assert not unneeded.intersection(loaded)


def test_a_name_from_another_library_gets_a_hint():
    with pytest.raises(AttributeError, match=r"no attribute 'Sequence'\. Use bt\.Steps"):
        _ = bt.Sequence
