"""An APP that reserves, pays and mails for each job, and writes each call to `books`.

Only `pay` can be asked about. A job named "late…" first waits for an alarm, and "lost…" gets no
answer to its mail.
"""

from pathlib import Path

import bt_exec as bt
from tests.executive.parts import new_unit, on_each_job

BOOKS = Path("books")
unit = new_unit("counter")


def book(tool, name, call):
    with BOOKS.open("a") as books:
        books.write(f"{tool} {name} {call.key}\n")


@unit.tool(effect="reversible")
def free(name: str, call: bt.Call) -> None:
    book("free", name, call)


@unit.tool(undo=free)
def reserve(name: str, call: bt.Call) -> int:
    book("reserve", name, call)
    return 1


def was_paid(call: bt.Call) -> bool:
    if call.key not in BOOKS.read_text():
        raise bt.Refused("no such payment")
    return True


@unit.tool(grant=True, reconcile=was_paid)
def pay(name: str, call: bt.Call) -> None:
    book("pay", name, call)


@unit.tool(grant=True)
def mail(name: str, call: bt.Call) -> None:
    book("mail", name, call)
    if name.startswith("lost"):
        raise ConnectionError


def may_go(signal, world):
    return world.alarm or not signal.name.startswith("late")


on_each_job(
    unit,
    lambda: bt.Saga(bt.Steps(bt.Act(reserve), bt.WaitUntil(may_go), bt.Act(pay), bt.Act(mail))),
)
