"""What is left for a person to see to when `run` or `simulate` ends."""

from collections.abc import Iterator
from pathlib import Path

from bt_exec.cli.options import Place
from bt_exec.cli.output import command_line, say
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord, SwitchRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.query.records import Records
from bt_exec.query.rows import Switch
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
        with records._snapshot() as view:
            self._count_switches(view)
            self._count_requests(view)

    def _count_switches(self, view: View) -> None:
        last_run = ""
        for _, text in view.scan(keys.SWITCHES):
            if not (switch := decode(SwitchRecord, text)).is_engaged:
                continue
            if not switch.rule:
                self._others.append(Switch._of(switch))
            elif not switch.run:
                self._of_the_unit.append(Switch._of(switch))
            elif switch.back == "rearm" and switch.run != last_run:
                self._runs_to_rearm, last_run = self._runs_to_rearm + 1, switch.run

    def _count_requests(self, view: View) -> None:
        for _, request_id in view.scan(keys.OPEN_REQUESTS):
            request = read(view, RequestRecord, keys.request(request_id))
            if request and request.tool:
                self._has_approvals = True
            elif request:
                self._questions += 1
                self._oldest_question = self._oldest_question or request_id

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
