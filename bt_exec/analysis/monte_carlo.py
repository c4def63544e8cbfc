"""Plays a scenario many times, each with a seed of its own, and gives a record for each trial."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from numbers import Integral
from random import Random
from typing import Any, get_args

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn

from bt_exec.analysis.scenario import Scenario
from bt_exec.drivers.simulator.seeds import whole_seed
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.partials import signature_of
from bt_exec.model.unit import Unit
from bt_exec.query.rows import RunStatus

QUIET_SECONDS = 0.5
SEED_BITS = 48
"""Few enough to survive a data frame that turns them into floats."""

Report = Callable[[int, int], object]

_STATUSES = [status for part in reversed(get_args(RunStatus)) for status in get_args(part)]


def count_statuses(simulator: Simulator) -> dict[str, int]:
    counts = Counter(run.status for run in simulator.each_run())
    return {"runs": counts.total()} | {status: counts[status] for status in _STATUSES}


def monte_carlo(
    unit: Unit | Simulator | Callable[..., Unit | Simulator],
    scenario: Scenario | Callable[..., Scenario],
    *,
    trials: int = 100,
    seed: int = 0,
    measure: Callable[..., object] = count_statuses,
    vary: Mapping[str, Iterable[Any]] | None = None,
    progress: bool | Report = True,
) -> list[dict[str, Any]]:
    """A row for each trial of each combination of the values in `vary`.

    `unit` and `scenario` may be functions that make one. They and `measure`, which is first given
    the finished simulator, take by name any of those values. `scenario` may also take `random`.
    Every combination gets the same seeds, so they are compared on the same luck.
    """
    is_a_count = isinstance(trials, Integral) and not isinstance(trials, bool) and trials >= 1
    require(is_a_count, "monte_carlo", "trials", trials, "Give a whole number of 1 or more.")
    is_right = isinstance(unit, Unit | Simulator) or callable(unit)
    require(is_right, "monte_carlo", "unit", unit, "Give a unit, a simulator or a function first.")
    require(callable(measure), "monte_carlo", "measure", measure, "Give a function of a simulator.")
    is_right = isinstance(vary, Mapping | None)
    require(is_right, "monte_carlo", "vary", vary, "Give a dict of lists, by name.")
    settings = _combinations(vary or {})
    make_unit, make_scenario, take_measure = _Asker(unit), _Asker(scenario), _Asker(measure)
    make_unit.check("unit", [*settings[0]])
    make_scenario.check("scenario", ["random", *settings[0]])
    take_measure.check("measure", [*settings[0]], "the simulator")
    for name in settings[0]:
        if not any(asker.takes(name) for asker in (make_unit, make_scenario, take_measure)):
            raise DefinitionError(
                f"monte_carlo: nothing takes '{name}', so varying it would change nothing. "
                "Give the unit or the scenario as a function with a parameter of that name."
            )
    dice = Random(f"monte carlo {whole_seed(seed)}")
    seeds = [dice.getrandbits(SEED_BITS) for _ in range(trials)]
    rows: list[dict[str, Any]] = []
    with _reporting(progress) as report:
        for setting in settings:
            subject = make_unit(setting)
            for number, own_seed in enumerate(seeds, 1):
                row = {**setting, "trial": number, "seed": own_seed}
                try:
                    played = make_scenario(setting | {"random": Random(own_seed)})
                    is_right = isinstance(played, Scenario)
                    require(is_right, "monte_carlo", "scenario", played, "Give a bt.Scenario.")
                    measured = take_measure(setting, played.run(subject, seed=own_seed))
                except Exception as error:
                    error.add_note("in " + ", ".join(f"{k} {value!r}" for k, value in row.items()))
                    raise
                rows.append(_joined(row, measured))
                report(len(rows), len(settings) * trials)
    return rows


class _Asker:
    """A value, or a function for it that is given only the names that it asks for."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._wanted = signature_of(source).parameters if callable(source) else {}

    def takes(self, name: str) -> bool:
        return name in self._wanted or any(p.kind is p.VAR_KEYWORD for p in self._wanted.values())

    def check(self, what: str, names: list[str], *first: str) -> None:
        if not callable(self._source):
            return
        try:
            signature_of(self._source).bind(*first, **{k: k for k in names if self.takes(k)})
        except TypeError as error:
            offer = ", ".join([*first, *(f"{name}=" for name in names)]) or "nothing"
            raise DefinitionError(
                f"monte_carlo: the function for {what} cannot be called: {error}. "
                f"On offer: {offer}. Give other values in vary."
            ) from None

    def __call__(self, offered: dict[str, Any], *first: object) -> Any:
        if not callable(self._source):
            return self._source
        return self._source(*first, **{k: value for k, value in offered.items() if self.takes(k)})


@contextmanager
def _reporting(progress: bool | Report) -> Iterator[Report]:
    """By default a line on a terminal or under a notebook's cell. Short work shows nothing."""
    if callable(progress):
        yield progress
    elif not (progress and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda done, total: None
    else:
        # As a widget, the line would need a library that a notebook may lack.
        console = Console(stderr=True, force_terminal=True, force_jupyter=False)
        columns = MofNCompleteColumn(), "trials", TimeRemainingColumn(elapsed_when_finished=True)
        line = Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False)
        task = line.add_task("")

        def report(done: int, total: int) -> None:
            line.update(task, completed=done, total=total)
            if done < total and (line.tasks[0].elapsed or 0) >= QUIET_SECONDS:
                line.start()

        try:
            yield report
        finally:
            line.live.stop()


def _combinations(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    choices = []
    for name, values in vary.items():
        is_many = isinstance(values, Iterable) and not isinstance(values, str)
        choices.append(list(values) if is_many else [])
        require(choices[-1], "monte_carlo", f"vary[{name!r}]", values, "Give a list of values.")
        is_free = name not in ("trial", "seed", "random")
        require(is_free, "monte_carlo", "a name in vary", name, "That is taken: choose another.")
    return [dict(zip(vary, values, strict=True)) for values in product(*choices)]


def _joined(row: dict[str, Any], measured: object) -> dict[str, Any]:
    # A pandas Series has named values, but is no Mapping.
    columns = dict(measured.items()) if hasattr(measured, "items") else {"value": measured}
    for name in (name for name in columns if name in row):
        raise DefinitionError(f"monte_carlo: measure gives '{name}', which is a column already.")
    return row | columns
