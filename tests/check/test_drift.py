import json
from pathlib import Path

import pytest

from tests.check.apps import SHOP, errors, shop_with
from tests.cli.commands import bt_exec

SNAPSHOT = Path("contracts.snapshot.json")
UNBUMPED = "its {} changed, but its version is still 0. Give it a new version=."


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Case", "Renamed", []),
        ("import bt_exec", "# A comment.\nimport bt_exec", []),
        (
            "no more",
            "even more",
            ['instructions: "no" became "even"', UNBUMPED.format("instructions")],
        ),
        (
            'asked.",',
            'asked. Ever.", version=1,',
            ["version was 0, and is now 1", 'instructions: gained "Ever."'],
        ),
        (
            "le=500",
            "le=900",
            ['answers.amount.le was "500", and is now "900"', UNBUMPED.format("answers")],
        ),
        (
            "pay(order: str)",
            "pay(order: str, fee: int = 0)",
            [
                'arguments.fee is new: {"default": 0, "type": "integer"}',
                UNBUMPED.format("arguments"),
            ],
        ),
        ("grant=True", "grant=lambda: True", ['grant was "always", and is now "conditional"']),
        ("Pay an order.", "Pay order.", ['description: lost "an"']),
        ('"assess"', '"weigh"', ["it is in the snapshot, but no longer declared", "it is new"]),
    ],
)
def test_drift_says_what_changed_until_it_is_accepted(check, old, new, said):
    assert check("shop", "--update", shop=SHOP).exit_code == 0
    ended = check("shop", "--json", shop=SHOP.replace(old, new))
    assert [message for _, _, message in errors(ended)] == said
    assert ended.exit_code == bool(said)
    accepted = check("shop", "--update")
    assert accepted.exit_code == 0
    assert all(message in accepted.stdout for message in said)
    assert check("shop", "--json").stdout == ""


def test_a_rule_that_is_taken_away_is_drift(check):
    check("shop", "--update", shop=shop_with("unit.rule(pay, name='small')(lambda: True)"))
    ended = check("shop", shop=SHOP)
    assert 'drift: tool pay: checks is gone; it was ["small"]' in ended.stdout
    assert "bt-exec check shop --update" in ended.stdout


def test_a_missing_snapshot_is_a_note_unless_it_was_named(check):
    ended = check("shop", shop=SHOP)
    assert (ended.exit_code, SNAPSHOT.exists()) == (0, False)
    assert "drift is not checked" in ended.stdout
    assert check("shop", "--snapshot", "s.json").exit_code == 1
    assert check("shop", "--snapshot", "s.json", "--update").exit_code == 0
    assert check("shop", "--snapshot", "s.json").exit_code == 0
    assert check("shop", "--snapshot", "gone/s.json", "--update").exit_code == 2


@pytest.mark.parametrize("damage", [b"<<<<<<< HEAD", b'{"shop": []}', b"\xff\xfe\xfd"])
def test_a_file_that_is_no_snapshot_fails_and_is_not_overwritten(check, damage):
    SNAPSHOT.write_bytes(damage)
    assert [found[0] for found in errors(check("shop", "--json", shop=SHOP))] == ["snapshot"]
    assert (check("shop", "--update").exit_code, SNAPSHOT.read_bytes()) == (2, damage)


def test_units_in_one_folder_share_the_file_however_app_is_spelled(check):
    modules = {"pack/__init__": "from .shop import unit", "pack/shop": SHOP}
    check("pack", "--update", **modules, **{"pack/other": SHOP.replace('"shop"', '"other"')})
    assert check("pack.other").exit_code == 1
    check("pack.other", "--update")
    path = "pack" / SNAPSHOT
    assert [*json.loads(path.read_bytes())["units"]] == ["other", "shop"]
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    for app in ("pack", "pack/", "pack.shop:unit", "pack/shop.py", "pack/other.py:unit"):
        assert check(app, "--json").stdout == ""


def test_the_snapshot_is_the_same_in_every_process(tmp_path):
    source = """
        class Part(BaseModel):
            tags: set[str] = {"a", "b", "c", "d", "e"}
            title: str = "title"
            parts: list["Part"] = []

        @unit.tool(grant=True)
        def build(part: Part) -> Part: ...
    """
    (tmp_path / "shop.py").write_text(shop_with(source))
    bt_exec(tmp_path, "check", "shop", "--update", PYTHONHASHSEED="1")
    ended = bt_exec(tmp_path, "check", "shop", "--json", PYTHONHASHSEED="2")
    assert (ended.returncode, ended.stdout) == (0, "")
    fields = json.loads((tmp_path / SNAPSHOT).read_bytes())["units"]["shop"]["tool build"]["result"]
    assert fields["properties"]["title"] == {"default": "title", "type": "string"}


def test_a_snapshot_from_a_newer_release_is_refused_and_not_overwritten(check):
    SNAPSHOT.write_text(newer := '{"format": 2, "units": {}}')
    assert "it has format 2, from a newer release" in check("shop", shop=SHOP).stdout
    assert (check("shop", "--update").exit_code, SNAPSHOT.read_text()) == (2, newer)
