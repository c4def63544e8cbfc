"""The commands that move a stuck run: cancel, suspend, resume, retry, migrate and settle."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Annotated, get_args

import typer

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.options import By, Db, Json, Run
from bt_exec.cli.output import say
from bt_exec.cli.stores import open_store
from bt_exec.cli.values import value_of
from bt_exec.cli.verdicts import tell
from bt_exec.kernel.state.records import Result
from bt_exec.model.errors import brief

Runs = Annotated[list[str], typer.Argument(metavar="RUN", help="Each by its id or its key.")]
SomeRuns = Annotated[
    list[str] | None, typer.Argument(metavar="RUN", help="Each by its id or its key.")
]
_ENDED = get_args(Result)
# Fewer than the inbox holds, so that other operators are not kept out.
_MOST_AT_ONCE = 500


def cancel(runs: Runs, by: By, db: Db, as_json: Json = False) -> None:
    """Stop runs. Each ends once its calls have settled and its sagas have undone their work."""
    store = open_store(db)
    _ask(store, store.cancel, _unended(store, runs), by, as_json)


def suspend(
    by: By,
    db: Db,
    runs: SomeRuns = None,
    every: Annotated[bool, typer.Option("--all", help="Every run that has not ended.")] = False,
    as_json: Json = False,
) -> None:
    """Hold runs where they are. They send nothing, but calls in flight still land."""
    _require_a_choice(runs, every)
    store = open_store(db)
    found = (
        _unended(store, runs) if runs else [r for r in store.each_run() if r.status not in _ENDED]
    )
    if not (found or as_json):
        say("Every run has ended.")
    _ask(store, store.suspend, found, by, as_json)


def resume(runs: Runs, by: By, db: Db, as_json: Json = False) -> None:
    """Let runs go on that a person has suspended, or that a restore holds."""
    store = open_store(db)
    _ask(store, store.resume, _unended(store, runs), by, as_json)


def retry(
    runs: Runs,
    by: By,
    db: Db,
    not_acted: Annotated[
        bool,
        typer.Option(
            "--not-acted",
            help="State that the person to whom a fallback gave the job has not done it.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Let failed runs go on from the step that failed. No call that stands is repeated."""
    store = open_store(db)
    found = [store.run(name) for name in runs]
    if other := next((run for run in found if run.status != "failed"), None):
        raise bt.Error(f"{other.id} has not failed: its status is {other.status}")
    control = update_wrapper(partial(store.retry, not_acted=not_acted), store.retry)
    _ask(store, control, found, by, as_json)


def migrate(
    by: By,
    db: Db,
    runs: SomeRuns = None,
    every: Annotated[bool, typer.Option("--all", help="Every run that is parked now.")] = False,
    as_json: Json = False,
) -> None:
    """Apply to parked runs the migrations that the executive's code declares."""
    _require_a_choice(runs, every)
    store = open_store(db)
    found = _unended(store, runs) if runs else [r for r in store.each_run() if r.status == "parked"]
    if not (found or as_json):
        say("No run is parked. A run is parked only once an executive has started on the new code.")
    _ask(store, store.migrate, found, by, as_json)


def settle(
    run: Run,
    by: By,
    db: Db,
    happened: Annotated[
        bool | None, typer.Option("--happened/--did-not-happen", help="What the receiver says.")
    ] = None,
    result: Annotated[
        str | None,
        typer.Option("--result", metavar="VALUE", help="What the call would have returned."),
    ] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="Which call, if there are several.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether a call in doubt happened. Ask its receiver first: `explain` gives its key."""
    if happened is None:
        raise WrongCall("did the call happen? Give --happened or --did-not-happen.")
    if result is not None and not happened:
        raise WrongCall("a call that did not happen has no --result.")
    store = open_store(db)
    found = store.run(run)
    restored = store.restored()
    held = [call.key for call in restored.held if call.run == found.id] if restored else []
    key = _call_in_doubt(found, [*found.in_doubt, *held], key)
    value = None if result is None else value_of(result, {})
    posted = store.settle(found.id, key, happened=happened, result=value, by=by)
    words = f"settle the call {key} of {found.id} as {'done' if happened else 'not done'}"
    if happened and result is None:
        words += ", with no --result"
    tell(store, {words: posted}, as_json)


def _call_in_doubt(run: bt.Run, keys: list[str], key: str | None) -> str:
    if not keys:
        raise bt.Error(f"{run.id} has no call in doubt: its status is {run.status}")
    if key is None and len(keys) > 1:
        raise WrongCall(f"{run.id} has several calls in doubt. Give --key: {', '.join(keys)}")
    if key is not None and key not in keys:
        raise bt.Error(f"{run.id} has no call {brief(key, 60)} in doubt: {', '.join(keys)}")
    return key or keys[0]


def _require_a_choice(runs: list[str] | None, every: bool) -> None:
    if every == bool(runs):
        raise WrongCall("which runs? Name them, or give --all.")


def _unended(store: bt.Store, names: list[str]) -> list[bt.Run]:
    runs = [store.run(name) for name in names]
    if ended := next((run for run in runs if run.status in _ENDED), None):
        raise bt.Error(f"{ended.id} has ended: its status is {ended.status}")
    return runs


def _ask(
    store: bt.Store, control: Callable[..., bt.Posted], runs: list[bt.Run], by: str, as_json: bool
) -> None:
    asked: dict[str, bt.Posted] = {}
    for count, run_id in enumerate(dict.fromkeys(run.id for run in runs), 1):
        asked[f"{control.__name__} {run_id}"] = posted = control(run_id, by=by)
        if count % _MOST_AT_ONCE == 0 and store.has_executive():
            store.reply(posted, wait=60)
    tell(store, asked, as_json)
