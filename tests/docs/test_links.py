"""Links lead somewhere, and every page and picture is linked."""

import re
from importlib import import_module
from operator import attrgetter

import pytest

from tests.docs.pages import NOTEBOOKS, PAGES, README, ROOT, each, prose, spans, text_of

IN_THE_PROJECT = re.compile(r"(?:benchmarks|bt_exec|docs|notebooks|reflexes|tests|trees)/[\w./-]*")
ARCHITECTURE, KERNEL = ROOT / "docs" / "architecture.md", ROOT / "bt_exec" / "kernel"


def links(page):
    found = re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(text_of(page)))
    return [((page.parent / to).resolve() if to else page, anchor) for to, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(text_of(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each(PAGES + NOTEBOOKS)
def test_links_and_paths_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target
    for path in filter(IN_THE_PROJECT.fullmatch, spans(text_of(page))):
        assert (ROOT / path).exists()


def test_the_readme_links_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def test_every_picture_is_shown():
    pictures = {p for p in (ROOT / "docs" / "pictures").rglob("*") if p.suffix in (".svg", ".png")}
    assert pictures - {target for page in PAGES for target, _ in links(page)} == set()


@pytest.mark.parametrize("package", ["bt_exec", "reflexes", "trees", "benchmarks"])
def test_the_source_names_only_pages_that_exist(package):
    for file in (ROOT / package).rglob("*.py"):
        for path in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8")):
            assert (ROOT / path).exists(), file


def test_the_map_names_each_room():
    section = text_of(ARCHITECTURE).split("## Rooms")[1].split("\n## ")[0]
    named = spans("".join(re.findall(r"^\|[^|]*", section, re.MULTILINE)))
    folders = [*(ROOT / "bt_exec").glob("*/__init__.py"), *KERNEL.glob("*/__init__.py")]
    rooms = [file.parent.name for file in folders] + [f.stem for f in KERNEL.glob("[a-z]*.py")]
    assert sorted(named) == sorted([*rooms, "testing"])


def test_each_place_in_the_trace_of_a_call_exists():
    places = re.findall(r"`([\w/]+)\.py:([\w.]+)`", text_of(ARCHITECTURE))
    assert len(places) > 20
    for file, name in places:
        attrgetter(name)(import_module(f"bt_exec.{file.replace('/', '.')}"))
