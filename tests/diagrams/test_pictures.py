from docs.pictures.make import draw_diagrams
from tests.cli.commands import ROOT


def pictures_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*.svg")}


def test_the_command_makes_the_manuals_pictures(tmp_path):
    draw_diagrams(tmp_path)
    assert pictures_in(tmp_path) <= pictures_in(ROOT / "docs" / "pictures")
    assert len(pictures_in(tmp_path)) > 25
