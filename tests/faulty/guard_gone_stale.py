"""The account is checked before the approval is asked for, and is reopened while that waits.

Mend: make the check a `unit.rule`, which the gate asks again after every wait.
"""

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import called, once, signal


class Lapsed(bt.Signal, type="account.lapsed"):
    account: str


class Reopened(bt.Signal, type="account.reopened"):
    account: str


class Accounts(BaseModel):
    reopened: bt.Table[str, bool] = bt.Table()


unit = bt.Unit("retention", world=Accounts, roles={"privacy": ["pia"]})


@unit.reducer
def reopen(accounts: Accounts, reopened: Reopened) -> None:
    accounts.reopened[reopened.account] = True


@unit.tool(approval=bt.Approval("privacy"))
def erase(account: str) -> None: ...


def is_dormant(lapsed: Lapsed, accounts: Accounts) -> bool:
    return lapsed.account not in accounts.reopened


@unit.tree(on=Lapsed, key=lambda lapsed: lapsed.account)
def clean_up():
    return bt.Steps(bt.Condition(is_dormant), bt.Act(erase))


examples = bt.Examples(unit, signals=[Lapsed(account="ann"), Reopened(account="ann")])
examples.require(
    "a reopened account is kept",
    called(erase).implies(~once(signal(Reopened))),
    per=lambda event: event.account,
)
