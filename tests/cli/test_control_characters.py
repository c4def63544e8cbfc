"""Every command is made to quote users' text, and none lets it drive the terminal."""

import json

import bt_exec as bt
from bt_exec.cli.app import _MODULES, _operators_commands
from tests.cli.commands import DB, bt_exec, event
from tests.cli.odd import ODD

APP = "tests.cli.odd"
BY = f"--as ann@ {' '.join(DB)}"
# In order, on one store. An @ stands for the odd text.
SESSION = [
    f"run {APP} --signals signals@ --db s.db",
    f"simulate {APP} --signals signals@",
    f"send {APP} signals@ --db s.db",
    *(f"{name} --db s.db" for name in ("runs", "ledger", "report", "roles", "kept", "switches")),
    "explain lost@ --db s.db",
    "draw lost@ --db s.db",
    "replay lost@ -o page@.html --db s.db",
    f"approve APPROVAL --as bob@ {' '.join(DB)}",
    f"reject pay@ {BY}",
    f"answer QUESTION yes@ {BY}",
    "approvals --db s.db",
    "questions --db s.db",
    f"rearm switch@ --run switch@ {BY}",
    f"assign role@ bob@ {BY}",
    f"unassign role@ bob@ {BY}",
    *(f"{name} nothing@ {BY}" for name in ("cancel", "suspend", "resume", "retry", "migrate")),
    f"dismiss nothing@ --reason @ {BY}",
    f"settle lost@ --happened --key @ {BY}",
    "redrive 1 --as ann --db nowhere@",
    f"prune --keep @ {BY}",
    "backup copy@ --db s.db",
    f"restore {APP} copy@ --cancel ask@ --as ann@ --db restored@",
    f"run {APP} --db s.db",
    f"draw {APP}",
    f"draw {APP} --overview",
    f"check {APP}",
    f"verify {APP}",
    f"audit {APP} --episodes episodes",
    "init blank folder@",
    "serve @ --db s.db",
    "mcp @ --db s.db",
    "worker @ --temporal @",
    "partitions --temporal @",
]


def test_no_command_is_left_out():
    assert {line.split()[0] for line in SESSION} == {*_MODULES, *_operators_commands()}


def test_control_characters_are_spelt_out_by_every_command(tmp_path):
    words = ("pay", "ask", "switch", "lost", "fail", "poison")
    signals = [event(word + ODD, "came", f"shop{ODD}", text=word + ODD) for word in words]
    signals += [event("a", ODD, "b"), event("c", "came", ODD), event("d", "came", "e", ODD)]
    (tmp_path / f"signals{ODD}").write_bytes(b"".join(signals) + ODD.encode())
    calls = [
        {"tool": tool, "arguments": {"text": ODD * 9}, "result": None} for tool in ("pay", ODD)
    ]
    (tmp_path / "episodes").write_text(json.dumps({"id": ODD, "calls": calls}))
    ids = {}
    for line in SESSION:
        ended = bt_exec(tmp_path, *(ids.get(w, w).replace("@", ODD) for w in line.split()))
        shown = ended.stdout + ended.stderr
        assert shown.replace("\n", "").isprintable(), line
        assert r"\u202e" in shown, (line, shown)
        if not ids:
            store = bt.Store(tmp_path / DB[1])
            ids = {"APPROVAL": store.approvals()[0].id, "QUESTION": store.questions()[0].id}
