"""Takes an operator at a terminal through a restore. Enter alone never lets a call out."""

from contextlib import suppress

import typer

import bt_exec as bt
from bt_exec.cli.decisions import Operator, role_and_person
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.held import Call
from bt_exec.cli.lines import SignalFile
from bt_exec.cli.output import say, warn
from bt_exec.views.shapes import shape
from bt_exec.views.text import counted, printable

_MEANINGS = {
    "happened": "The receiver has this call. It is recorded, and the run goes on to its next.",
    "not": "The receiver does not have it.",
    "release": "After these questions, the run makes this call and all its later ones.",
    "cancel": "The run was called off. Its undos are held too.",
    "skip": "Decide later.",
    "quit": "Skip all the rest.",
}


class _Quit(Exception):
    pass


def ask(operator: Operator) -> None:
    _for_signals(operator)
    _about_roles(operator)
    operator.held.print_runs()
    to_release: list[bt.Run] = []
    with suppress(_Quit):
        _about_runs(operator, to_release)
    # Last, so that their calls meet rules and budgets that count all that has been recorded.
    for run in to_release:
        operator.release(run)
    operator.let_runs_move()
    _whether_to_release_all(operator)


def _for_signals(operator: Operator) -> None:
    while not operator.has_signals:
        say()
        say("A signal since the backup that comes again after the release can repeat its calls.")
        if not (name := _line("A file of those signals (Enter if there is none left to give)")):
            return
        try:
            operator.catch_up(SignalFile(name))
        except WrongCall as error:
            warn(str(error))


def _about_roles(operator: Operator) -> None:
    operator.held.print_roles()
    changes = {"assign": operator.assign, "unassign": operator.unassign}
    question = "assign ROLE=PERSON, or unassign ROLE=PERSON (Enter if they are right)"
    while operator.held.roles() and (line := _line(question)):
        verb, _, rest = line.partition(" ")
        try:
            changes[verb](*role_and_person(rest))
        except (KeyError, WrongCall):
            warn("Give, for example: unassign finance=fiona")


def _about_runs(operator: Operator, to_release: list[bt.Run]) -> None:
    say()
    for choice, meaning in _MEANINGS.items():
        say(f"  {choice:<10}{meaning}")
    operator.warn_of_repeats()
    asked: set[str] = set()
    _about_calls(operator, asked, to_release)
    for run in operator.held.other_runs():
        if run.id not in asked:
            say()
            say(f"{_named(run)} has no held call. It is {f'{run.status} {run.reason}'.strip()}.")
            if _choice("cancel") == "cancel":
                operator.cancel(run)
                operator.let_runs_move()
    _about_calls(operator, asked, to_release)


def _about_calls(operator: Operator, asked: set[str], to_release: list[bt.Run]) -> None:
    """`asked` has the ids of runs and the keys of calls. The oldest run is followed to its end."""
    due: list[Call] = []
    while due := due or [call for call in operator.held.calls() if call.key not in asked]:
        call = due.pop(0)
        asked |= {call.run.id, call.key}
        if _about_a_call(operator, call, to_release):
            operator.let_runs_move()
            due = []


def _about_a_call(operator: Operator, call: Call, to_release: list[bt.Run]) -> bool:
    """Whether its run may have moved."""
    say()
    say(f"{_named(call.run)}: {call}")
    say(f"Its key is {call.key}. {call.advice}")
    others = ["not"] if call.known == "in_doubt" else ["release", "cancel"]
    while (choice := _choice("happened", *others)) != "skip":
        if choice == "release":
            to_release.append(call.run)
            break
        if choice == "happened":
            is_accepted = operator.settle(call, happened=True, result=_result(operator, call))
        elif choice == "not":
            is_accepted = operator.settle(call, happened=False)
        else:
            is_accepted = operator.cancel(call.run)
        if is_accepted:
            return True
    return False


def _result(operator: Operator, call: Call) -> str | None:
    form = operator.result_form(call)
    if form.get("type") == "null":
        return None
    return _line(f"What it returned, as {shape(form)}") or None


def _whether_to_release_all(operator: Operator) -> None:
    calls = [call for call in operator.held.calls() if call.known != "in_doubt"]
    risky = sum(call.known == "may_act_twice" for call in calls)
    others = counted(len(operator.held.other_runs()), "other live run")
    say()
    twice = f" ({risky:,} may ACT TWICE)" if risky else ""
    say(f"Ending the hold sends {counted(len(calls), 'held call')}{twice}, and frees {others}.")
    if _line("Type 'release all' to end it (Enter to keep it)") == "release all":
        operator.release_all()


def _named(run: bt.Run) -> str:
    return f"{run.id} ({run.tree} {run.key})" if run.key else f"{run.id} ({run.tree})"


def _choice(*actions: str) -> str:
    choices = [*actions, "skip", "quit"]
    while True:
        given = _line(f"{', '.join(choices)} (Enter to skip)").lower() or "skip"
        if choice := next((each for each in choices if each.startswith(given)), None):
            if choice == "quit":
                raise _Quit
            return choice


def _line(question: str) -> str:
    return str(typer.prompt(printable(question), default="", show_default=False)).strip()
