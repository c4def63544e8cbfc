"""`bt-exec verify`."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bt_exec as bt
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.loading import Application, as_a_definition, load_application
from bt_exec.cli.options import App, Json
from bt_exec.cli.output import command_line, keeping_stdout_clean, print_json, say, warn

if TYPE_CHECKING:
    from bt_exec.analysis.verifier import Examples
    from bt_exec.analysis.verifier.verdict import Counterexample, Progress, Verdict

SECONDS_BETWEEN_LOG_LINES = 10

_ONLY = typer.Option("--only", metavar="NAME", help="Just the examples in this variable.")
_FAULTS = typer.Option(
    "--faults",
    metavar="N",
    min=0,
    max=20,
    help="The most faults on one path, in place of the declared.",
)
_CRASHES = typer.Option(
    "--crashes",
    metavar="N",
    min=0,
    max=20,
    help="The most crashes on one path, in place of the declared.",
)
_STATES = typer.Option("--max-states", metavar="N", min=1, help="Give up beyond N states.")
_SECONDS = typer.Option("--max-seconds", metavar="N", min=0.001, help="Give up after N seconds.")
_SAVE = typer.Option(
    "--save", metavar="FILE", help="Where a counterexample goes: UNIT-counterexample.json."
)
_VIEW = typer.Option("--view", metavar="FILE", help="Also write the counterexample as a web page.")


def verify(
    app: App,
    only: Annotated[str | None, _ONLY] = None,
    faults: Annotated[int | None, _FAULTS] = None,
    crashes: Annotated[int | None, _CRASHES] = None,
    max_states: Annotated[int | None, _STATES] = None,
    max_seconds: Annotated[float | None, _SECONDS] = None,
    save: Annotated[Path | None, _SAVE] = None,
    view: Annotated[Path | None, _VIEW] = None,
    as_json: Json = False,
) -> None:
    """Explore every order, outcome and crash point of the application's bt.Examples.

    They are found in APP, or in its submodule `examples`. The exit is 0 only if every search was
    complete and every property held. The first counterexample ends the command, and is saved.
    """
    from bt_exec.analysis.verifier.verification import MOST_SECONDS, MOST_STATES
    from bt_exec.views.verdict import lines

    sys.dont_write_bytecode = True
    if view and view.suffix.lower() not in (".html", ".htm"):
        raise WrongCall(f"--view writes a web page. End '{view}' in .html.")
    with keeping_stdout_clean(as_json):
        application = load_application(app)
        declared = _examples_of(application, app, only)
    most_states, most_seconds = max_states or MOST_STATES, max_seconds or MOST_SECONDS
    passes = 0
    for number, examples in enumerate(declared):
        examples.faults = examples.faults if faults is None else faults
        examples.crashes = examples.crashes if crashes is None else crashes
        with keeping_stdout_clean(as_json), _progress() as show:
            verdict = bt.verify(
                examples, max_states=most_states, max_seconds=most_seconds, progress=show
            )
        passes += bool(verdict)
        for line in [] if as_json else [*([""] if number else []), *lines(verdict)]:
            say(line)
        found = verdict.counterexample
        saved = _save(found, examples.unit, save) if found else None
        if as_json:
            print_json([_as_data(verdict, saved)])
        elif saved and examples.unit is application.unit:
            say(f"Replay it: {command_line('simulate', app, '--scenario', saved)}")
        elif saved:
            say(f"The scenario is in {saved}.")
        sys.stdout.flush()
        if found and view and found.run:
            with keeping_stdout_clean(as_json):
                simulator = found.scenario.run(examples.unit)
                bt.replay(simulator, found.run, note=found.scenario.description).save(view)
            if not as_json:
                say(f"The page is in {view}.")
        elif found and view:
            warn("no page is written, because the counterexample has no run")
        if found:
            break
    if len(declared) > 1 and not as_json:
        outcome = "PASSED" if passes == len(declared) else "NOT VERIFIED"
        say("")
        say(f"{outcome}: {passes} of {len(declared)} sets of examples passed.")
    if passes < len(declared):
        raise typer.Exit(FINDING)


def _examples_of(application: Application, app: str, only: str | None) -> list["Examples"]:
    unit, module, is_named = application
    members, submodule = dict(vars(module)), f"{module.__name__}.examples"
    with as_a_definition(submodule):
        if hasattr(module, "__path__") and importlib.util.find_spec(submodule):
            members |= vars(importlib.import_module(submodule))
    found = {
        variable: sets
        for variable, value in members.items()
        if (sets := [each for each in _held_in(value) if each.unit is unit or not is_named])
    }
    if not found:
        raise WrongCall(
            f"{app} declares no examples, so there is nothing to explore. Add to it, or to its "
            "submodule `examples`: examples = bt.Examples(unit, signals=[...]). A gateway "
            "takes calls=[bt.Use(tool, {...})]."
        )
    if only is not None and only not in found:
        raise WrongCall(f"{app} has no examples named '{only}'. It has: {', '.join(found)}.")
    return [*dict.fromkeys(found[only] if only else chain(*found.values()))]


def _held_in(value: object) -> list["Examples"]:
    values = [*value.values()] if isinstance(value, dict) else value
    items = values if isinstance(values, list | tuple) else [values]
    return [item for item in items if isinstance(item, bt.Examples)]


def _save(found: "Counterexample", unit: bt.Unit, path: Path | None) -> Path | None:
    path = path or Path(
        re.sub(r"\W+", "-", f"{unit.name[:80]}-counterexample").strip("-") + ".json"
    )
    try:
        found.scenario.save(path)
    except bt.Error as error:
        warn(f"the counterexample is not saved: {error}")
        return None
    return path


def _as_data(verdict: "Verdict", saved: Path | None) -> dict[str, object]:
    examples, found = verdict.examples, verdict.counterexample
    plain = ("outcome", "cut_short", "properties", "states", "transitions", "depth", "seconds")
    more = ("met_the_horizon", "unreached", "never_happened", "unchecked", "errors")
    bounds = ["faults", "crashes", "interventions", *(["repeats"] if examples._calls else [])]
    return {
        "unit": examples.unit.name,
        "examples": examples.name,
        "bounds": {name: getattr(examples, name) for name in bounds},
        **{name: getattr(verdict, name) for name in (*plain, *more)},
        "counterexample": found
        and {
            "property": found.property,
            "detail": found.detail,
            "steps": [words for words, _ in found.steps],
            "scenario": saved and str(saved),
        },
    }


@contextmanager
def _progress() -> Iterator[Callable[["Progress"], None]]:
    """A moving line on a terminal, and elsewhere a line now and then."""

    def words(now: "Progress") -> str:
        size = f"{now.states:,} states, {now.waiting:,} to explore"
        return f"{size}, depth {now.depth} ({now.seconds:.0f} s)"

    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True, markup=False).status("starting") as status:
            yield lambda now: status.update(words(now))
        return
    logged = 0.0

    def log(now: "Progress") -> None:
        nonlocal logged
        if now.seconds - logged >= SECONDS_BETWEEN_LOG_LINES:
            logged = now.seconds
            warn(words(now))

    yield log
