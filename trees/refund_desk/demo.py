"""`make demo`: the sample day on the real executive, a few signals at a time."""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import bt_exec as bt

APP = "trees.refund_desk"
SAMPLE = Path(os.path.relpath(Path(__file__).with_name("sample_day.jsonl")))
FOLDER = Path(".demo")
STORE, BOOKS = FOLDER / "desk.db", FOLDER / "bank.db"
OFFLINE = {"BANK_URL": "", "REFUND_MODEL": ""}


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()

    heading("Morning: all five modes. One request is delivered twice, and counts once.")
    take(1, 8)

    heading("A-5 needs finance. sam does not hold that role, so his yes will be refused.")
    bt_exec("approvals")
    request = open_request()
    bt_exec("approve", request, "--as", "sam")

    heading("fiona does hold it, so A-5 is paid.")
    bt_exec("approve", request, "--as", "fiona")
    bt_exec("run", APP, quiet=True)
    bt_exec("explain", "A-5")

    heading("A-7 asks for more than the daily cap has left, and is handed to a person.")
    take(9, 9)

    heading("The bank key is compromised. A reflex revokes it, and A-8 is suspended.")
    take(10, 11, quiet=True)
    bt_exec("runs", "--responses")

    heading("The key is rotated, and A-8 goes on. A-9 is left for you to approve.")
    take(12, 13)

    heading("The bank's own books.")
    print_books()

    heading("Try next")
    print_next_steps()


def heading(text: str) -> None:
    print(f"\n\x1b[1m== {text}\x1b[0m" if sys.stdout.isatty() else f"\n== {text}")


def take(first: int, last: int, *, quiet: bool = False) -> None:
    lines = SAMPLE.read_bytes().splitlines(keepends=True)[first - 1 : last]
    pipe = f"sed -n {first},{last}p {shlex.quote(str(SAMPLE))} |\n    "
    bt_exec("run", APP, "--signals", "-", pipe=pipe, signals=b"".join(lines), quiet=quiet)


def bt_exec(*words: str, pipe: str = "", signals: bytes = b"", quiet: bool = False) -> None:
    arguments = [*words, "--db", str(STORE)]
    print(f"\n$ {pipe}bt-exec {shlex.join(arguments)}{' >/dev/null' if quiet else ''}", flush=True)
    ended = subprocess.run(
        [sys.executable, "-m", "bt_exec", *arguments],
        input=signals,
        stdout=subprocess.DEVNULL if quiet else None,
        env={**os.environ, **OFFLINE, "BANK_BOOKS": str(BOOKS)},
    )
    if ended.returncode:
        sys.exit(ended.returncode)


def open_request() -> str:
    return bt.Store(STORE).approvals()[0].id


def print_books() -> None:
    """By order, as the calls of different runs reach the bank in no fixed order."""
    calls: dict[str, list[str]] = {}
    with closing(sqlite3.connect(BOOKS)) as books:
        query = "SELECT order_id, name, amount FROM books ORDER BY order_id IS NULL, order_id, id"
        for order, name, amount in books.execute(query):
            calls.setdefault(order or "key", []).append(f"{name} {amount}" if amount else name)
    print()
    for order, made in calls.items():
        print(f"{order}  {', '.join(made)}")


def print_next_steps() -> None:
    script = Path(sys.executable).with_name("bt-exec")
    command = shlex.quote(os.path.relpath(script)) if script.exists() else "bt-exec"
    # Pasted commands must not reach a real bank or model either.
    settings = [f"{name}=" for name in OFFLINE if os.environ.get(name)] + [f"BANK_BOOKS={BOOKS}"]
    print(f"""
Approve A-9, and let the executive pay it:
  {command} approve {open_request()} --as fiona --db {STORE}
  {" ".join(settings)} {command} run {APP} --db {STORE}
See why the cap refused A-7, what held up A-8, and all that was recorded:
  {command} explain A-7 --db {STORE}
  {command} explain A-8 --db {STORE}
  {command} ledger --db {STORE}
Change a limit in trees/refund_desk/policy.py, and replay the day with no real call:
  {command} simulate {APP} --signals {shlex.quote(str(SAMPLE))}""")


if __name__ == "__main__":
    main()
