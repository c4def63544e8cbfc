import pytest

from tests.check.apps import SHOP, errors, shop_with
from tests.cli.commands import ROOT, bt_exec

APPLICATIONS = sorted(path.parent.name for path in ROOT.glob("trees/*/__init__.py"))


@pytest.mark.parametrize("name", APPLICATIONS)
def test_every_application_passes_and_has_its_snapshot(name):
    ended = bt_exec(ROOT, "check", f"trees.{name}", "--json")
    assert (ended.returncode, ended.stdout) == (0, "")


@pytest.mark.parametrize(
    ("source", "cause"),
    [(SHOP.replace("grant=True", ""), "nothing authorises it"), ("def (", "SyntaxError")],
)
def test_a_definition_error_is_a_row_too(check, source, cause):
    ended = check("shop", "--json", shop=source)
    ((kind, _, message),) = errors(ended)
    assert (ended.exit_code, kind) == (2, "definition")
    assert cause in message
    assert cause in ended.stderr


@pytest.mark.parametrize(
    ("terms", "use", "is_found"),
    [
        ("", "", True),
        ("grant=lambda: True", "", False),
        ("approval=bt.Approval('finance')", "", False),
        ("effect='reversible'", "", False),
        ("", "unit.reflex('r', when=lambda: False, do=bt.Act(wipe))", False),
        ("", "unit.standing()(lambda: bt.Act(wipe, approval=bt.Approval('finance')))", False),
        ("", "unit.tool(lambda: None, name='fill', undo=wipe)", False),
        ("strict=True", "unit.tool(lambda: None, name='fill', undo=wipe)", True),
    ],
)
def test_an_irreversible_tool_needs_some_authority(check, terms, use, is_found):
    source = shop_with(f"@unit.tool({terms})\ndef wipe(): ...\n{use}")
    ended = check("shop", "--json", shop=source)
    assert [found[:2] for found in errors(ended)] == [("authority", "tool wipe")] * is_found
    assert ended.exit_code == is_found


@pytest.mark.parametrize(("root", "is_noted"), [("bt.Steps", True), ("bt.Saga", False)])
def test_an_undo_that_no_saga_would_make_is_noted(check, root, is_noted):
    source = shop_with(f"""
        free = unit.tool(lambda: None, name="free", effect="reversible")
        hold = unit.tool(lambda: None, name="hold", undo=free)
        unit.tree(on=Asked, name="job")(lambda: {root}(bt.Act(hold)))
    """)
    ended = check("shop", shop=source)
    assert (ended.exit_code, "free would not undo it" in ended.stdout) == (0, is_noted)
