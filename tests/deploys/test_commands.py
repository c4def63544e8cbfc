"""`check --db` and the executive refuse alike, and the line that they print can be pasted."""

import subprocess
import sys

APP = """
import bt_exec as bt
class Asked(bt.Signal, type="asked"):
    order: str
unit = bt.Unit("desk")
@unit.tool(grant=True)
def pay(order: str) -> None:
    print("paid", order)
unit.tree(Asked, key=lambda asked: asked.order, name={name!r})(lambda: bt.Act(pay))
"""


def test_law_21_a_renamed_tree_is_refused_until_the_printed_line_is_declared(tmp_path):
    def command(verb, id):
        signal = f'{{"id": "{id}", "source": "s", "type": "asked", "data": {{"order": "A"}}}}'
        words = [verb, "app.py", "--db", "s.db", *(["--signals", "-"] if verb == "run" else [])]
        done = subprocess.run(
            [sys.executable, "-m", "bt_exec", *words],
            cwd=tmp_path, input=signal, capture_output=True, text=True,
        )  # fmt: skip
        return done.returncode, (done.stdout + done.stderr).splitlines()

    app = tmp_path / "app.py"
    app.write_text(APP.format(name="refund"))
    assert "paid A" in command("run", 1)[1]
    app.write_text(APP.format(name="handle_refund"))
    renames = '{"tree refund": "handle_refund"}'
    line = f'unit.migration("rename tree refund to handle_refund", renames={renames})'
    for verb in ("check", "run"):
        status, output = command(verb, 2)
        assert (status, f"    {line}" in output) == (1, True)
    app.write_text(app.read_text() + line)
    status, output = command("run", 2)
    assert (status, "paid A" in output) == (0, False)
