"""The `bt-exec` command. `app.py` lists the commands, and each has a file of its own."""

import gc


def main() -> None:
    # Imports, and a unit's steps, make many objects and few cycles.
    gc.set_threshold(20_000)
    from typer.main import get_command

    from bt_exec.cli.app import app
    from bt_exec.cli.output import prepare_streams

    prepare_streams()
    # Not app(), which would put in an exception hook of its own.
    get_command(app)(prog_name="bt-exec")
