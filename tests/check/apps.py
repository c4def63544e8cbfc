from textwrap import dedent

from tests.cli.commands import rows

SHOP = '''
from decimal import Decimal
from pydantic import BaseModel, Field
import bt_exec as bt

unit = bt.Unit("shop", roles={"finance": "fiona"})

class Asked(bt.Signal, type="asked"):
    pass

class Case(BaseModel):
    order: str

class Answer(BaseModel):
    amount: Decimal = Field(le=500)

@unit.tool(grant=True)
def pay(order: str) -> None:
    """Pay an order."""

assess = unit.prompt(
    "assess", instructions="Pay no more than was asked.", takes=Case, answers=Answer, reasoner=dict
)

@unit.tree(on=Asked)
def handle():
    return bt.Act(pay, {"order": "A"})
'''


def shop_with(code):
    return SHOP + dedent(code)


def errors(ended):
    return [(r["check"], r["where"], r["message"]) for r in rows(ended) if r["level"] == "error"]
