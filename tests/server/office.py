"""A unit that gets stuck in each way. A job behaves as its name says, until it is `mended`."""

from pydantic import BaseModel, SecretStr

import bt_exec as bt
from tests.executive.parts import Job, new_unit
from tests.refund_desk.signals import event

PASSWORD = "open-sesame"
HUGE = 2**63 + 1


class Ticket(BaseModel):
    number: int


class Login(bt.Signal, type="login", source="test"):
    user: str
    password: SecretStr
    account: int


def job(name):
    return event("job", "test", {"name": name})


def login(user):
    return event("login", "test", {"user": user, "password": PASSWORD, "account": HUGE})


def office(mended=(), *, step="finish", migrates=False):
    unit = new_unit("office")

    @unit.reducer
    def count(world, job: Job):
        if job.name.startswith("poison") and job.name not in mended:
            raise ValueError("no such job")

    @unit.tool(effect="irreversible", resend="never", grant=True)
    def begin(name: str) -> Ticket:
        if name.startswith("lost"):
            raise ConnectionError("the line went dead")
        if name.startswith("refused") and name not in mended:
            raise bt.Refused("not today")
        return Ticket(number=1)

    @unit.tool(effect="irreversible", resend="never")
    def finish(name: str):
        pass

    @unit.tool(effect="irreversible", resend="never")
    def log_in(user: str, password: SecretStr, account: int):
        raise ConnectionError("the line went dead")

    boss = bt.Approval("boss", within=3600)

    @unit.tree(on=Job, key=lambda job: job.name, name="job")
    def work():
        first = bt.Act(begin, name=f"before {step}")
        return bt.Steps(first, bt.Act(finish, approval=boss), name="steps")

    @unit.tree(on=Login, key=lambda login: login.user)
    def access():
        return bt.Act(log_in, approval=boss)

    if migrates:
        unit.migration("renamed", tree="job", renames={"job/before finish": f"before {step}"})
    return unit
