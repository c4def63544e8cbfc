"""The names and keywords in the manual's prose are public. Another test holds the snapshot true."""

import re
from collections import defaultdict

import pytest

from tests.docs.pages import NOTEBOOKS, PAGES, ROOT, columns, each, spans, text_of

SNAPSHOT = (ROOT / "tests" / "promises" / "surface" / "snapshot.txt").read_text(encoding="utf-8")
PUBLIC = set(re.findall(r"^(?:async )?(bt\.[\w.]+)", SNAPSHOT, re.MULTILINE))
PARAMETER = re.compile(r"(?:^|, )(\w+)")
SIGNATURES = defaultdict(list)
for name, parameters in re.findall(r"^(?:async )?bt[\w.]*\.(\w+)\((.*)\)$", SNAPSHOT, re.MULTILINE):
    SIGNATURES[name].append(set(PARAMETER.findall(parameters)))
KEYWORDS = {keyword for found in SIGNATURES.values() for one in found for keyword in one}


def unknown_names(text):
    for span in spans(text):
        yield from (name for name in re.findall(r"\bbt\.\w+(?:\.\w+)?", span) if name not in PUBLIC)
        if call := re.match(r"[@\w.]*?(\w+)\((.*)\)$", span):
            given = set(re.findall(r"(?:^|, )(\w+)=", call[2]))
            ours = SIGNATURES.get(call[1], ())
            if ours and "**" not in span and not any(given <= parameters for parameters in ours):
                yield span
        elif (keyword := re.match(r"([a-z_]+)=(?![A-Z]+$)", span)) and keyword[1] not in KEYWORDS:
            yield span
    for heading, code in columns(text):
        if heading.startswith("Keyword"):
            yield from (span for span in code if span.partition("=")[0] not in KEYWORDS)


@each(PAGES + NOTEBOOKS)
def test_names_and_keywords_are_public(page):
    assert list(unknown_names(text_of(page))) == []


@pytest.mark.parametrize(
    "text",
    [
        "`bt.viewer`",
        "`bt.Simulator.lode(unit)`",
        "`unit.reflex(name, on=)`",
        "`Plan(planner, most_tasks=)`",
        "`most_steps=3`",
        "| Keyword | Means |\n|---|---|\n| `down` | |\n",
    ],
)
def test_a_wrong_name_is_noticed(text):
    assert len(list(unknown_names(text))) == 1
