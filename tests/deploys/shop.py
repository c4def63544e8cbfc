"""A unit in which everything that protects has a name that a release can change."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import called, count

DAY = 24 * 3600


class Asked(bt.Signal, type="asked"):
    order: str
    amount: int = 1


class Leaked(bt.Signal, type="leaked"):
    key: str = "k"


class Rotated(bt.Signal, type="rotated"):
    pass


class Vault(BaseModel):
    leaked: str = ""


def leak(vault: Vault, leaked: Leaked):
    vault.leaked = leaked.key


def rotate(vault: Vault, rotated: Rotated):
    vault.leaked = ""


def transfer(order: str, amount: int, call: bt.Call) -> None: ...


def shop(
    *,
    tree="refund",
    key=lambda asked: asked.order,
    when=None,
    budget="cap",
    window=DAY,
    order="key",
    rotation_order=None,
    order_key=None,
    protective=True,
    rule="few",
    per=lambda payment: payment.amount,
    switch="payouts",
    reflex="leak",
    onset=lambda vault: vault.leaked,
    scope="money",
    closes="money",
    tool="pay",
):
    unit = bt.Unit("shop", world=Vault, roles={"risk": "rita"})
    unit.reducer(order=order, order_key=order_key, protective=protective and bool(order))(leak)
    unit.reducer(order=rotation_order or order, order_key=order_key)(rotate)
    spends = {unit.budget(budget, limit=1000, per=window): lambda p: p.amount} if budget else {}
    pay = unit.tool(transfer, name=tool, grant=True, scope=scope, spends=spends, resend="same-key")
    hold = unit.tool(transfer, name="hold", effect="reversible", scope="money", resend="same-key")
    revoke = unit.tool(lambda: None, name="revoke")
    if rule:
        unit.require(rule, count(called(pay)) <= 2, per=per)
    job = bt.Steps(bt.Act(hold), bt.Wait(10), bt.Act(pay))
    if reflex:
        leaking = unit.reflex(
            reflex, when=lambda v: v.leaked != "", onset=onset, closes=closes, do=bt.Act(revoke)
        )
        job = bt.Subsume(leaking, planner=job)
    if switch:
        rest = bt.Wait(DAY * 9, name="rest")
        job = bt.Simplex(
            advanced=job, fallback=rest, scope="unit", back=bt.Rearm("risk"), name=switch
        )
    unit.tree(on=Asked, key=key, when=when, name=tree)(lambda: bt.Steps(job, name="root"))
    return unit


def ask(sim, order, amount=1):
    reply = sim.send(Asked(order=order, amount=amount))
    sim.advance(20)
    return reply


def paid(sim, tool="pay"):
    return [payment.order for payment in sim.landed(tool)]


def remedies(sim, unit):
    """The lines that the refusal of this unit prints. It must leave the state as it was."""
    before = dict(sim._state.scan(""))
    with pytest.raises(bt.StoreError) as refusal:
        sim.restart(unit)
    assert dict(sim._state.scan("")) == before
    lines = map(str.strip, str(refusal.value).splitlines())
    return [line for line in lines if line.startswith("unit.migration(")]


def deploy(sim, unit, verb):
    """Be refused, declare each printed line that has the verb, and start."""
    lines = [line for line in remedies(sim, unit) if f" {verb}=" in line]
    assert lines
    for line in lines:
        exec(line, {"unit": unit})
    sim.restart(unit)
