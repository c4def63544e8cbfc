"""What is left for a person to see to when `run` or `simulate` ends."""

from collections.abc import Iterator
from pathlib import Path

from bt_exec.cli.output import command_line, say
from bt_exec.cli.switches import rearm_command
from bt_exec.drivers.records import Records
from bt_exec.views.text import counted, moment

_RETURNS = {
    "rearm": "until it is re-armed",
    "dwell": "until its dwell is over",
    "never": "for good",
}


class Attention:
    def __init__(self, records: Records) -> None:
        switches = records.switches()
        self._of_the_unit = [switch for switch in switches if not switch.run]
        self._runs_to_rearm = {s.run for s in switches if s.run and s.back == "rearm"}
        self._questions = records.questions()
        self._has_approvals = bool(records.approvals())

    def print(self) -> None:
        for switch in self._of_the_unit:
            say(
                f"The whole unit is on the fallback of '{switch.name}', from "
                f"{moment(switch.since)} UTC {_RETURNS[switch.back]}: {switch.reason}."
            )
        if self._questions:
            say(f"Waiting for a person: {counted(len(self._questions), 'question')}.")

    def print_next_steps(self, db: Path) -> None:
        for command, purpose in self._steps(db):
            say(f"Next: {command}  # {purpose}")

    def _steps(self, db: Path) -> Iterator[tuple[str, str]]:
        for switch in self._of_the_unit:
            if switch.back == "rearm":
                yield rearm_command(switch, db), "give control back"
        if self._runs_to_rearm:
            runs = counted(len(self._runs_to_rearm), "run")
            yield command_line("switches", "--db", db), f"{runs} to re-arm"
        if self._questions:
            yield command_line("questions", "--db", db), "what is asked, and in what form"
            words = ("answer", self._questions[0].id, "VALUE", "--as", "NAME", "--db", db)
            yield command_line(*words), "answer the oldest"
        if self._has_approvals:
            yield command_line("approvals", "--db", db), "what waits for an approval"
