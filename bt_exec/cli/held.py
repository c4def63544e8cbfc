"""What a restored store leaves to an operator: its roles, its held calls and other live runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import bt_exec as bt
from bt_exec.cli.output import say
from bt_exec.cli.tables import print_table
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.query.pages import RunFilter
from bt_exec.query.people import requests_of
from bt_exec.query.records import PAGE
from bt_exec.query.rows import ENDED, RunStatus
from bt_exec.query.runs import number_of
from bt_exec.query.stuck import doubts_of
from bt_exec.query.unit import one_moment
from bt_exec.views.text import counted
from bt_exec.views.wording import whole_call_text

MOST_LISTED = 50

Known = Literal["not_made", "safe_to_resend", "may_act_twice", "in_doubt"]
_IN_WORDS: dict[Known, str] = {
    "not_made": "It was not made, but it may have been called off.",
    "safe_to_resend": "It may have been made. Its contract makes a resend of this key safe.",
    "may_act_twice": "It may have been made. If so, to send it again would ACT TWICE.",
    "in_doubt": "It was sent, and is in doubt until you say whether it happened.",
}


@dataclass(frozen=True, slots=True)
class Call:
    """One that is held, or in doubt."""

    run: bt.Run
    key: str
    tool: str
    arguments: Any
    known: Known

    def __str__(self) -> str:
        return whole_call_text(self.tool, self.arguments)

    @property
    def advice(self) -> str:
        return _IN_WORDS[self.known]


class Held(PagedRecords):
    def calls(self) -> list[Call]:
        with one_moment(self):
            restored = self.restored()
            found = [
                Call(self.run(call.run), call.key, call.tool, call.arguments, _known(call))
                for call in (restored.held if restored else [])
            ]
            for run in self._runs_that_are("in_doubt"):
                doubts = doubts_of(self, run)
                found += [Call(run, d.key, d.tool, d.arguments, "in_doubt") for d in doubts]
        return sorted(found, key=lambda call: number_of(call.run.id))

    def other_runs(self) -> list[bt.Run]:
        """They too may have gone on, or been cancelled, since the backup."""
        listed = {call.run.id for call in self.calls()}
        statuses = [status for status in self.run_counts() if status not in ENDED]
        runs = [run for each in statuses for run in self._runs_that_are(each)]
        return sorted((r for r in runs if r.id not in listed), key=lambda run: number_of(run.id))

    def _runs_that_are(self, status: RunStatus) -> Iterator[bt.Run]:
        page = self.runs_page(RunFilter(status), None, PAGE)
        yield from page.items
        while page.next is not None:
            page = self.runs_page(RunFilter(status), page.next, PAGE)
            yield from page.items

    def print_roles(self) -> None:
        if roles := self.roles():
            say()
            say("Check the roles. Any change since the backup is forgotten.")
            rows = ([role, ", ".join(holders) or "nobody"] for role, holders in roles.items())
            print_table(["ROLE", "HELD BY"], rows)

    def print_runs(self) -> None:
        calls, others = self.calls(), self.other_runs()
        say()
        say(f"{counted(len(calls), 'call')} to decide on.")
        rows: list[list[object]] = []
        for call in islice(calls, MOST_LISTED):
            rows += [[call.run.id, call.run.key, call.key, call], ["", "", "", call.advice]]
        print_table(["RUN", "KEY", "CALL'S KEY", "CALL"], rows)
        if others:
            say()
            runs = counted(len(others), "other live run")
            say(f"{runs}. Any may have gone on, or been cancelled, since the backup.")
            print_table(
                ["RUN", "KEY", "STATUS", "REASON"],
                ([run.id, run.key, run.status, run.reason] for run in others[:MOST_LISTED]),
            )
        if any(requests_of(self, run.id) for run in others if run.status == "waiting"):
            say("Have each answer since the backup given again before you end the hold.")
        if max(len(calls), len(others)) > MOST_LISTED:
            say(f"The first {MOST_LISTED} are listed. --json gives them all.")

    def rows(self) -> Iterator[dict[str, object]]:
        """One for each call, and one for each other live run."""
        for call in self.calls():
            shown = ("key", "tool", "arguments", "known")
            yield _row(call.run, {name: getattr(call, name) for name in shown})
        for run in self.other_runs():
            yield _row(run, None)


def _known(call: bt.HeldCall) -> Known:
    if call.checked:
        return "not_made"
    return "may_act_twice" if call.resend == "never" else "safe_to_resend"


def _row(run: bt.Run, call: dict[str, object] | None) -> dict[str, object]:
    return {"run": run.id, "key": run.key, "status": run.status, "reason": run.reason, "call": call}
