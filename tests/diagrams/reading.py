"""Reads back what a picture shows."""

from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def groups(svg):
    """The group of each box, by its path."""
    found = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return {group.get("data-path"): group for group in found if group.get("data-path")}


def lines_of(group):
    return [text.text.replace("\xa0", " ") for text in group.findall(f"{SVG}text")]


def all_text(svg):
    return [t.text.replace("\xa0", " ") for t in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def tags(svg):
    return {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}


def statuses(diagram):
    """Of the boxes that are not idle, by path, as the SVG has them."""
    found = {path: g.get("class").split()[-1] for path, g in groups(diagram.svg()).items()}
    return {path: status for path, status in found.items() if status != "idle"}


def by_name(diagram):
    return {path.rpartition("/")[2]: status for path, status in statuses(diagram).items()}
