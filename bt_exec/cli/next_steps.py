"""What is left for a person to see to when `run` or `simulate` ends."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from bt_exec.cli.options import Place
from bt_exec.cli.output import command_line, say
from bt_exec.model.authority import THE_USER
from bt_exec.query.people import Asked, each_asked
from bt_exec.query.records import Records
from bt_exec.query.rows import Switch
from bt_exec.query.safeguards import Tripped, each_tripped
from bt_exec.query.unit import one_moment
from bt_exec.views.text import counted, moment

_RETURNS = {
    "rearm": "until it is re-armed",
    "dwell": "until its dwell is over",
    "never": "for good",
}


class Attention:
    """It keeps counts and examples, as a million runs may be waiting."""

    def __init__(self, records: Records) -> None:
        self._of_the_unit: list[Switch] = []
        self._others: list[Switch] = []
        """Failed properties, and tools that are set aside."""
        self._runs_to_rearm = self._questions = 0
        self._oldest_question, self._has_approvals = "", False
        with one_moment(records):
            self._count_switches(each_tripped(records))
            self._count_requests(each_asked(records))

    def _count_switches(self, tripped: Iterable[Tripped]) -> None:
        last_run = ""
        for kind, switch in tripped:
            if kind != "simplex":
                self._others.append(switch)
            elif not switch.run:
                self._of_the_unit.append(switch)
            elif switch._awaits_a_rearm and switch.run != last_run:
                self._runs_to_rearm, last_run = self._runs_to_rearm + 1, switch.run

    def _count_requests(self, requests: Iterable[Asked]) -> None:
        for request in requests:
            if request.is_an_approval:
                self._has_approvals |= request.role != THE_USER
            else:
                self._questions += 1
                self._oldest_question = self._oldest_question or request.id

    def print(self) -> None:
        for switch in self._of_the_unit:
            say(
                f"The whole unit is on the fallback of '{switch.name}', from "
                f"{moment(switch.since)} UTC {_RETURNS[switch.back]}: {switch.reason}."
            )
        for switch in self._others:
            say(f"'{switch.name}' waits for a re-arm: {switch.reason}.")
        if self._questions:
            say(f"Waiting for a person: {counted(self._questions, 'question')}.")

    def print_next_steps(self, db: Path) -> None:
        for command, purpose in self._steps(db):
            say(f"Next: {command}  # {purpose}")

    def _steps(self, db: Path) -> Iterator[tuple[str, str]]:
        for switch in self._of_the_unit:
            if switch.back == "rearm":
                yield rearm_command(switch, db), "give control back"
        for switch in self._others:
            yield rearm_command(switch, db), "once the cause is mended"
        if self._runs_to_rearm:
            runs = counted(self._runs_to_rearm, "run")
            yield command_line("switches", "--db", db), f"{runs} to re-arm"
        if self._questions:
            yield command_line("questions", "--db", db), "what is asked, and in what form"
            words = ("answer", self._oldest_question, "VALUE", "--as", "NAME", "--db", db)
            yield command_line(*words), "answer the oldest"
        if self._has_approvals:
            yield command_line("approvals", "--db", db), "what waits for an approval"


def rearm_command(switch: Switch, db: Place) -> str:
    of_a_run = ["--run", switch.run] if switch.run else []
    return command_line("rearm", switch.name, *of_a_run, "--as", "NAME", "--db", db)
