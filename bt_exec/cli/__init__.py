"""The `bt-exec` command. `app.py` lists the commands, and each has a file of its own."""


def main() -> None:
    from bt_exec.cli.app import app
    from bt_exec.cli.output import prepare_streams

    prepare_streams()
    app(prog_name="bt-exec")
