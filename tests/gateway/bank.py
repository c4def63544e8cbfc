"""A unit with one tool of each kind behind a gateway."""

from types import SimpleNamespace

from pydantic import BaseModel

import bt_exec as bt


class World(BaseModel):
    alarm: bool = False


class Alarm(bt.Signal, type="alarm"):
    on: bool = True


class Receipt(BaseModel):
    amount: int


class Customer(BaseModel):
    account: str | None = None


def bank(called="bank", around=None, *, has_a_gateway=True, **terms):
    unit, effects = bt.Unit(called, world=World, roles={"finance": "fiona"}), []
    cap = unit.budget("cap", limit=1000, per="1d")

    @unit.reducer
    def sound(world: World, alarm: Alarm):
        world.alarm = alarm.on

    @unit.tool(effect="none")
    def balance(account: str = "A") -> int:
        """How much there is."""
        effects.append(f"balance {account}")
        return 7

    @unit.tool(effect="reversible", resend="idempotent")
    def release(item: str) -> None:
        effects.append(f"release {item}")

    @unit.tool(undo=release)
    def reserve(item: str) -> str:
        effects.append(f"reserve {item}")
        return f"held {item}"

    @unit.tool(
        scope="money",
        grant=lambda arguments: arguments.amount <= 100,
        approval=bt.Approval("finance"),
        spends={cap: lambda arguments: arguments.amount},
    )
    def pay(amount: int, account: str = "A") -> Receipt:
        effects.append(f"pay {amount} {account}")
        return Receipt(amount=amount)

    @unit.tool(grant=True)
    def wipe() -> None:
        effects.append("wipe")

    @unit.rule(pay)
    def not_thirteen(arguments):
        return arguments.amount != 13 or "thirteen is unlucky"

    alarm = unit.reflex("alarm", when=lambda world: world.alarm, closes="money")
    it = SimpleNamespace(**unit.tools)
    it.unit, it.effects, it.alarm = unit, effects, alarm
    if has_a_gateway:
        usual = {"tools": [balance, reserve, pay], "permission": "act"}
        given = {
            name: term(it) if callable(term) and name != "state" else term
            for name, term in terms.items()
        }
        unit.gateway(around=around and (lambda node: around(it, node)), **usual | given)
    return it


def simulated(*around, manual=(), **terms):
    it = bank("bank", *around, **terms)
    it.sim = bt.Simulator(it.unit, real=it.unit.tools.values(), manual=manual)
    return it
