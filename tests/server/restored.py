"""A store restored from a backup that was taken while three jobs waited to be approved."""

import bt_exec as bt
from tests.executive.parts import Job, finish, one_call


def restore(folder):
    """Leaves the store in `folder`. Returns its unit, and the names that its tool then gets."""
    worked = []

    def work(name: str):
        worked.append(name)

    unit = one_call(work, resend="never", approval=bt.Approval("boss", within=3600))
    with bt.Executive(unit, folder / "lost") as executive:
        for name in "abc":
            executive.send(Job(name=name))
        finish(executive)
        bt.Store(folder / "lost").backup(folder / "db")
    return unit, worked


def approve_all(executive):
    for request in executive.approvals():
        executive.approve(request.id, by="bea")
    finish(executive)
