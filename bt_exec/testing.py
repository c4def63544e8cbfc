"""Assertions for tests of a unit. Each failure says what happened instead.

They read the ledger, so all but `assert_landed` work on an executive or a store too.
`run` is a run, or its key or id.
"""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.errors import Error, require
from bt_exec.model.tool import Tool
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry, Run
from bt_exec.views.explanation import explain
from bt_exec.views.text import counted, printable, shown
from bt_exec.views.wording import sentence

__all__ = [
    "assert_calls",
    "assert_landed",
    "assert_mode",
    "assert_not_switched",
    "assert_status",
    "assert_switched",
]
__tracebackhide__ = True

MOST_SHOWN = 30
_SWITCHES = ("simplex.switched", "simplex.followed")


def assert_mode(source: Records, run: Run | str, mode: str) -> None:
    found = _run(source, run)
    if found.mode != mode:
        raise _failure(
            f"{_name(run)} has the mode {found.mode}, not {mode}.", _story(source, found)
        )


def assert_status(source: Records, run: Run | str, status: str) -> None:
    found = _run(source, run)
    if found.status != status:
        raise _failure(
            f"{_name(run)} has the status {found.status}, not {status}.", _story(source, found)
        )


def assert_calls(source: Records, run: Run | str, *tools: Tool | str) -> None:
    """The run sent exactly these calls, in this order. A call that was resent counts once."""
    for tool in tools:
        advice = "Give tools or their names, each as an argument of its own."
        require(isinstance(tool, Tool | str), "assert_calls", "a tool", tool, advice)
    found = _run(source, run)
    sent = source.ledger(run=found.id, kind="call.sent")
    called = list({entry.data["key"]: entry.data["tool"] for entry in sent}.values())
    expected = [tool if isinstance(tool, str) else tool.name for tool in tools]
    if called != expected:
        lists = [f"  {'called':<9}{_listed(called)}", f"  {'expected':<9}{_listed(expected)}"]
        raise _failure(
            f"{_name(run)} did not make the expected calls.", [*lists, *_story(source, found)]
        )


def assert_landed(
    simulator: Simulator, tool: Tool | str, count: int | None = None, /, **arguments: Any
) -> None:
    """`tool` really took effect with these arguments, whatever the unit thinks: by default once.

    The count can also be given as `times=`, unless the tool has an argument of that name.
    """
    name = simulator._name_of(tool)
    model = simulator._program.contracts[name].tool.arguments_type
    if count is None and "times" not in model.model_fields:
        count = arguments.pop("times", None)
    times = 1 if count is None else count
    if unknown := [field for field in arguments if field not in model.model_fields]:
        raise _failure(
            f"{name} has no argument '{unknown[0]}'. It has {_listed(model.model_fields)}.", []
        )
    _require_valid(model, arguments)
    matching = [given for given in simulator.landed(name) if _has(given, arguments)]
    if len(matching) != times:
        attempts = [
            f"  {shown(redaction.shown(as_json(attempt.arguments)))}: "
            + ("landed" if attempt.landed else "no effect")
            for attempt in simulator.attempts
            if attempt.tool == name
        ]
        call = f"{name} with {shown(arguments)}" if arguments else name
        problem = f"{call} landed {counted(len(matching), 'time')}, not {times}."
        raise _failure(problem, _section(f"The attempts of {name}", attempts))


def assert_switched(source: Records, run: Run | str | None = None, *, because: str = "") -> None:
    """A fallback took control, in this run or in any. `because` is part of the reason."""
    switches = _switches(source, run)
    if not any(because in f"{e.data.get('property', '')}: {e.data['reason']}" for e in switches):
        cause = f" because of '{because}'" if because else ""
        seen = _story(source, _run(source, run)) if run else _told(source, switches)
        raise _failure(f"{_name(run)} did not switch to a fallback{cause}.", seen)


def assert_not_switched(source: Records, run: Run | str | None = None) -> None:
    if switches := _switches(source, run):
        seen = _story(source, _run(source, run)) if run else _told(source, switches)
        raise _failure(f"{_name(run)} switched to a fallback.", seen)


def _run(source: Records, run: Run | str) -> Run:
    try:
        return source.run(run.id if isinstance(run, Run) else run)
    except Error:
        runs = [f"  {r.id} {r.key}: {r.mode}, {r.status}" for r in source.each_run()]
        ignored = [f"  {sentence(e.kind, e.data)}" for e in source.ledger(kind="signal.ignored")]
    raise _failure(
        f"There is no run {_name(run)}.",
        _section("Runs", runs) + _section("Ignored signals", ignored),
    )


def _name(run: Run | str | None) -> str:
    return (run.key or run.id) if isinstance(run, Run) else run or "The unit"


def _require_valid(model: type[BaseModel], arguments: dict[str, Any]) -> None:
    """A value that no call can have would match none, and so pass for a count of 0."""
    try:
        model.model_validate(arguments, by_name=True)
    except ValidationError as error:
        for problem in error.errors():
            if problem["loc"] and problem["type"] != "missing":
                field = problem["loc"][0]
                raise _failure(f"No call can have that {field}: {problem['msg']}.", []) from None


def _has(given: Any, arguments: dict[str, Any]) -> bool:
    """An expected value is read as the tool reads it, so 19.9 matches Decimal("19.90")."""
    for name, value in arguments.items():
        try:
            expected = type(given).model_validate(dict(given) | {name: value}, by_name=True)
        except ValidationError:
            return False
        if getattr(given, name) != getattr(expected, name):
            return False
    return True


def _switches(source: Records, run: Run | str | None) -> list[Entry]:
    id = None if run is None else _run(source, run).id
    entries = (entry for kind in _SWITCHES for entry in source.ledger(run=id, kind=kind))
    return sorted(entries, key=lambda entry: entry.seq)


def _told(source: Records, switches: list[Entry]) -> list[str]:
    names = {run.id: run.key or run.id for run in source.each_run(responses=True)}
    told = [f"  {names.get(e.run or '', e.run)}: {sentence(e.kind, e.data)}" for e in switches]
    return _section("Switches", told)


def _story(source: Records, run: Run) -> list[str]:
    lines = explain(source, run.id, last=MOST_SHOWN)
    timed = (f"  {f'{line.time:%H:%M:%S}' if line.time else '':<8}  {line.text}" for line in lines)
    return ["What happened:", *timed]


def _section(title: str, lines: list[str]) -> list[str]:
    if not lines:
        return [f"{title}: none."]
    last = f", the last {MOST_SHOWN} of {len(lines):,}" if len(lines) > MOST_SHOWN else ""
    return [f"{title}{last}:", *lines[-MOST_SHOWN:]]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "nothing"


def _failure(problem: str, details: list[str]) -> AssertionError:
    return AssertionError("\n".join(map(printable, [problem, *details])))
