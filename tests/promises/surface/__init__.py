"""All that is public, one fact a line. `python -m tests.promises.surface` rewrites the snapshot.

It leaves out what Python and the libraries word differently from version to version: annotations
other than a choice of literals, help, and titles in schemas.
"""

from pathlib import Path

from tests.promises.surface import commands, python, routes

SNAPSHOT = Path(__file__).with_name("snapshot.txt")
UPDATE = "python -m tests.promises.surface"


def current():
    parts = {"Python": python.facts(), "Commands": commands.facts(), "Routes": routes.facts()}
    sections = ("\n".join([f"# {title}", *facts]) for title, facts in parts.items())
    return f"# The public surface. Written by: {UPDATE}\n\n" + "\n\n".join(sections) + "\n"
