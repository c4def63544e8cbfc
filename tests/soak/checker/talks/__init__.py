"""Judges the history of a unit that talks."""

from tests.soak.checker import checks
from tests.soak.checker.talks import chats, gate, gateways, letters  # noqa: F401
from tests.soak.checker.talks.facts import BY_KIND, Facts


def check(terms, history):
    return checks.check(terms, history, BY_KIND, Facts)
