"""Links lead somewhere, and every page and picture is linked."""

import re

import pytest

from tests.docs.pages import NOTEBOOKS, PAGES, README, ROOT, each, prose, spans, text_of

IN_THE_PROJECT = re.compile(r"(?:benchmarks|bt_exec|docs|notebooks|reflexes|tests|trees)/[\w./-]*")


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


def test_the_map_of_the_kernel_names_each_of_its_files():
    page = text_of(ROOT / "docs" / "architecture.md")
    table = page.split("## The kernel's files")[1].split("\n## ")[0]
    files = {path.stem for path in (ROOT / "bt_exec" / "kernel").glob("[a-z]*.py")}
    assert set(spans(table)) == files
