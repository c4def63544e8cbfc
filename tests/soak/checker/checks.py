"""The list of checks, and the pass over a history that applies them."""

import traceback
from collections import defaultdict
from typing import NamedTuple

from tests.soak.checker.facts import Facts


class Event(NamedTuple):
    """A ledger entry, or, with no `seq`, something that was seen outside the unit."""

    seq: int | None
    time: int
    kind: str
    run: str | None
    data: dict
    cause: int | None = None


class Violation(NamedTuple):
    law: int
    check: str
    detail: str
    event: Event | None


CHECKS = {}
"""The law that each check holds, by the check's name."""
ANY_ENTRY = "any entry"
_BY_KIND = defaultdict(list)


def law(number, *kinds, by_kind=_BY_KIND):
    def register(function):
        CHECKS[function.__name__] = number
        for kind in kinds:
            by_kind[kind].append(function)
        return function

    return register


def check(spec, history, by_kind=_BY_KIND, new_facts=Facts):
    found = {}
    try:
        for facts, event in _with_facts(spec, history, new_facts):
            for function in by_kind[event.kind] + (by_kind[ANY_ENTRY] if event.seq else []):
                try:
                    function(facts, event)
                except AssertionError as error:
                    name, frames = function.__name__, traceback.extract_tb(error.__traceback__)
                    detail = str(error) or frames[-1].line
                    found.setdefault(name, Violation(CHECKS[name], name, detail, event))
    except Exception:
        # Once a law is broken, what follows may make no sense.
        if not found:
            raise
    return [*found.values()]


def _with_facts(spec, history, new_facts):
    """Each event with the facts before it. A restore takes those back to its backup."""
    facts, remembered, backed_up, landed = new_facts(spec), [], 0, set()
    for event in history:
        if event.kind == "store.put_back":
            del remembered[backed_up:]
            event = event._replace(data={"landed": {*landed}, "lost": facts})
            facts = _facts_from(spec, remembered)
        remembered.append(event)
        if event.kind == "store.backed_up":
            backed_up = len(remembered)
        elif event.kind == "wire.landed":
            landed.add(event.data["key"])
        facts.turn_to(event)
        yield facts, event
        facts.learn(event)


def _facts_from(spec, events):
    facts = Facts(spec)
    for event in events:
        facts.turn_to(event)
        facts.learn(event)
    return facts
