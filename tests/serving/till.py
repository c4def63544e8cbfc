"""The bank of tests/gateway, for a process of its own. Its effects go to the file `books`."""

import os
import subprocess
import sys
from pathlib import Path

import bt_exec as bt
from tests.gateway.bank import bank

print("the till is loading")
os.write(1, b"and not through Python\n")

it = bank(has_a_gateway=False)
unit, offered = it.unit, [it.balance, it.reserve]


@unit.tool(
    scope="money",
    grant=lambda arguments: arguments.amount <= 100,
    approval=bt.Approval("finance"),
    spends={unit.budget("float", limit=1000, per="1d"): lambda arguments: arguments.amount},
)
def send(amount: int) -> dict[str, int]:
    print("sending")
    subprocess.run([sys.executable, "-S", "-c", "print(len(open(0).read()))"], check=True)
    with Path("books").open("a") as books:
        books.write(f"send {amount}\n")
    return {"amount": amount}


@unit.rule(send)
def lucky(arguments):
    return arguments.amount != 13 or "thirteen is unlucky"


allowance = bt.Allowance(calls=int(os.environ.get("CALLS", 100)))
unit.gateway(tools=[*offered, send], permission="act", allowance=allowance)
