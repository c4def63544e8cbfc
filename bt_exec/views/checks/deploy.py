"""Which of a store's live runs this code would park, and why."""

from collections.abc import Iterator

from bt_exec.drivers.deploy import rehearse
from bt_exec.drivers.records import Records
from bt_exec.kernel.program import Program
from bt_exec.model.errors import StoreError
from bt_exec.views.checks.finding import Finding


def upgrade(program: Program, records: Records) -> Iterator[Finding]:
    try:
        for fate in rehearse(program, records):
            where = fate.run if fate.key is None else f"{fate.run} ({fate.key})"
            why = f"it would be parked: {'; '.join(fate.differences)}."
            if fate.migrations:
                cure = f"`bt-exec migrate` would let it go on, by {', '.join(fate.migrations)}."
                yield Finding("upgrade", where, f"{why} {cure}", "note")
            else:
                yield Finding("upgrade", where, f"{why} It could not be migrated: {fate.obstacle}.")
    except StoreError as error:
        yield Finding("upgrade", "the store", f"an executive would not start: {error}")
