"""Carries out what an operator decides about a restored store."""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.held import Call, Held
from bt_exec.cli.lines import SignalFile
from bt_exec.cli.output import say, warn
from bt_exec.cli.tally import Tally
from bt_exec.cli.values import value_of
from bt_exec.kernel.build.program import program_of
from bt_exec.model.errors import brief
from bt_exec.query.rows import ENDED
from bt_exec.query.runs import details_of
from bt_exec.views.text import counted

LINES_AT_ONCE = 64
PATIENCE_SECONDS = 30

_KEY = re.compile(r"[0-9a-f]{32}(-\d+)?")


@dataclass(frozen=True)
class Decisions:
    """Those of the command line. A call is named by its key, and its result is as it was typed."""

    happened: dict[str, str | None] = field(default_factory=dict)
    on_record: dict[str, str | None] = field(default_factory=dict)
    """From a receiver's records, which also have calls that the store knows of."""
    did_not_happen: list[str] = field(default_factory=list)
    cancel: list[str] = field(default_factory=list)
    release: list[str] = field(default_factory=list)
    assign: list[tuple[str, str]] = field(default_factory=list)
    unassign: list[tuple[str, str]] = field(default_factory=list)
    release_all: bool = False


class Operator:
    """Each decision says what came of it, and is durable when it returns."""

    def __init__(self, executive: bt.Executive, unit: bt.Unit, held: Held, by: str) -> None:
        self._executive, self._contracts, self._by = executive, program_of(unit).contracts, by
        self.held = held
        self.has_signals = self.has_refusals = False

    def catch_up(self, signals: SignalFile | None) -> None:
        """Take the signals, and then let each receiver that can be asked be asked."""
        if signals:
            tally, lines = Tally(), iter(signals)
            while batch := list(islice(lines, LINES_AT_ONCE)):
                replies = [self._executive.submit(line.signal) for line in batch]
                for line, reply in zip(batch, replies, strict=True):
                    tally.add(line, reply.result())
            tally.print()
            self.has_signals = True
            self.has_refusals |= tally.has_bad_lines
        self._executive.release()
        self.let_runs_move()

    def let_runs_move(self) -> None:
        try:
            self._executive.wait_until_idle(0, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            warn(f"Calls are still under way after {PATIENCE_SECONDS} s. More may come to be held.")

    def warn_of_repeats(self) -> None:
        """A run whose held call is safe to resend may come to one of these next."""
        tools = (each.tool for each in self._contracts.values() if not each.reconcile)
        if names := [t.name for t in tools if t.effect != "none" and t.resend == "never"]:
            listed = ", ".join(names)
            say(f"Once released, a run repeats a call of {listed} unless it is recorded as done.")

    def result_form(self, call: Call) -> dict[str, Any]:
        contract = self._contracts.get(call.tool)
        return dict(contract.tool.result.schema) if contract else {}

    def settle(self, call: Call, *, happened: bool, result: str | None = None) -> bool:
        words = f"record {call.tool} of {call.run.id} as {'done' if happened else 'not done'}"
        try:
            value = None if result is None else value_of(result, self.result_form(call))
        except WrongCall as error:
            return self._refuse(words, str(error))
        settle = self._executive.settle
        reply = settle(call.run.id, call.key, happened=happened, result=value, by=self._by)
        return self._tell(words, reply)

    def cancel(self, run: bt.Run) -> bool:
        return self._tell(f"cancel {run.id}", self._executive.cancel(run.id, by=self._by))

    def release(self, run: bt.Run) -> bool:
        if (person := details_of(self.held, run.id).suspended_by) is not None:
            # The same input would only end that suspension.
            why = f"it is suspended by {person}. `resume` it first"
            return self._refuse(f"release {run.id}", why)
        return self._tell(f"release {run.id}", self._executive.resume(run.id, by=self._by))

    def assign(self, role: str, person: str) -> bool:
        reply = self._executive.assign(role, person, by=self._by)
        return self._tell(f"assign {role} to {person}", reply)

    def unassign(self, role: str, person: str) -> bool:
        reply = self._executive.unassign(role, person, by=self._by)
        return self._tell(f"unassign {role} from {person}", reply)

    def release_all(self) -> None:
        self._tell("release every run", self._executive.release_runs(by=self._by))
        self.let_runs_move()

    def carry_out(self, decisions: Decisions) -> None:
        """What stops a call comes first. If any of it is refused, nothing is released."""
        for role, person in decisions.unassign:
            self.unassign(role, person)
        for role, person in decisions.assign:
            self.assign(role, person)
        tried: set[str] = set()
        self._settle_all(decisions, tried)
        for run in self._live(decisions.cancel, "cancel"):
            self.cancel(run)
        self.let_runs_move()
        # A cancelled run comes to its undos, which may have been made too.
        self._settle_all(decisions, tried)
        self._account_for({*decisions.on_record}, tried)
        self._require_settled({*decisions.happened} - tried, "call.done")
        self._require_settled(
            {*decisions.did_not_happen} - tried, "call.refused", "call.reconciled"
        )
        to_release = self._live(decisions.release, "release")
        if not self.has_refusals:
            for run in to_release:
                self.release(run)
            self.let_runs_move()
        if not self.has_refusals and decisions.release_all:
            self.release_all()
        elif self.has_refusals and (to_release or decisions.release_all):
            warn("The rest was not released, because of what went wrong above.")

    def _settle_all(self, decisions: Decisions, tried: set[str]) -> None:
        """A run comes to its next call only once the one before is settled."""
        results = decisions.on_record | decisions.happened
        while (untried := {*results, *decisions.did_not_happen} - tried) and (
            due := [call for call in self.held.calls() if call.key in untried]
        ):
            for call in due:
                self.settle(call, happened=call.key in results, result=results.get(call.key))
                tried.add(call.key)
            self.let_runs_move()

    def _account_for(self, on_record: set[str], tried: set[str]) -> None:
        """If no key of a receiver's records is ours, they are the wrong records."""
        if not on_record:
            return
        done = (entry.data["key"] for entry in self.held.ledger(kind="call.done"))
        known = on_record & tried.union(done)
        say(f"Of {counted(len(on_record), 'key')} on record, the store knows {len(known):,}.")
        if not known:
            self._refuse("go by --happened-in", "none of its keys is that of a call here")

    def _require_settled(self, keys: set[str], *kinds: str) -> None:
        """So that a command can be given again, while a misspelt key is still noticed."""
        for kind in kinds if keys else ():
            keys.difference_update(entry.data["key"] for entry in self.held.ledger(kind=kind))
        for key in sorted(keys):
            self._refuse(f"settle {brief(key, 60)}", "no call with that key is held or in doubt")

    def _live(self, names: list[str], verb: str) -> list[bt.Run]:
        runs = []
        for name in names:
            try:
                run = self.held.run(name)
            except bt.StoreError:
                raise
            except bt.Error as error:
                self._refuse(f"{verb} {brief(name, 60)}", str(error))
                continue
            if run.status in ENDED:
                say(f"No need to {verb} {run.id}: its status is {run.status}.")
            else:
                runs.append(run)
        return runs

    def _tell(self, words: str, reply: bt.Reply) -> bool:
        if reply.accepted:
            say(f"Accepted: {words}.")
        elif reply.reason == "resolved":
            say(f"No need to {words}: {reply.detail.removesuffix('.')}.")
        else:
            return self._refuse(words, reply.detail)
        return True

    def _refuse(self, words: str, why: str) -> bool:
        warn(f"Refused to {words}: {why.removesuffix('.')}.")
        self.has_refusals = True
        return False


def role_and_person(text: str) -> tuple[str, str]:
    role, _, person = (part.strip() for part in text.partition("="))
    if not (role and person):
        raise WrongCall(f"'{brief(text, 60)}' is not ROLE=PERSON.")
    return role, person


def results_in(lines: list[str]) -> dict[str, str | None]:
    """Each is KEY or KEY=RESULT."""
    parts = (line.partition("=") for line in lines if line.strip())
    return {key.strip(): result if sign else None for key, sign, result in parts}


def records_in(lines: list[str]) -> dict[str, str | None]:
    """A line that is passed over may be a payment that is then made again, so none is."""
    for number, line in enumerate(lines, 1):
        if line.strip() and not _KEY.fullmatch(line.partition("=")[0].strip()):
            raise WrongCall(
                f"--happened-in, line {number}: '{brief(line, 60)}' is not KEY or KEY=RESULT. "
                "Give each call's idempotency key, alone on its line."
            )
    return results_in(lines)
