"""A unit that asks one question, whose answer has a field of each kind."""

from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

import bt_exec as bt
from tests.executive.parts import Job, new_unit


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Part(BaseModel):
    label: str
    spare: "Part | None" = None


class Post(BaseModel):
    kind: Literal["post"]
    street: str


class Pickup(BaseModel):
    kind: Literal["pickup"]
    day: date


class Form(BaseModel):
    price: Decimal = Field(gt=0)
    serial: int
    urgent: bool
    colour: Colour
    due: AwareDatetime
    note: str | None
    hours: int = 8
    parts: list[Part]
    delivery: Post | Pickup
    extras: dict[str, int] = {}


class State(BaseModel):
    form: Form | None = None


unit = new_unit("survey")


@unit.tree(on=Job, key=lambda job: job.name, state=State)
def survey():
    return bt.AskPerson("boss", "What is to be <ordered>?", answer=Form, into="form")
