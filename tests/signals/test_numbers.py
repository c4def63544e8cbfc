"""What pydantic alone would turn into a number."""

import pytest
from pydantic import BaseModel, Field, ValidationError

import bt_exec as bt
from bt_exec.model.values.codec import Codec


class Item(BaseModel):
    price: float


class Billed(bt.Signal, type="billed"):
    amount: float = 0
    count: int | None = Field(None, alias="Count")
    items: tuple[Item, ...] = ()
    limit: float = float("inf")
    is_paid: bool = False
    note: float | str = ""


def send(data):
    unit = bt.Unit("billing")
    unit.tree(on=Billed, name="bill")(lambda: bt.Wait(1))
    event = f'{{"id": "1", "source": "s", "type": "billed", "data": {{{data}}}}}'
    return bt.Simulator(unit).send(event)


@pytest.mark.parametrize(
    ("data", "detail"),
    [
        ('"amount": true', "amount: Input should be a valid number"),
        ('"Count": false', "Count: Input should be a valid integer"),
        ('"amount": "NaN"', "amount: Input should be a finite number"),
        ('"amount": "1e999"', "amount: Input should be a finite number"),
        ('"amount": 1e999', "amount: Input should be a finite number"),
        ('"items": [{"price": "-inf"}]', "items.0.price: Input should be a finite number"),
        ('"amount": true, "x": 0.12345678901234567890', "amount: Input should be a valid number"),
    ],
)
def test_true_and_nan_are_no_number_in_a_signal(data, detail):
    assert send(data) == bt.Reply("invalid", detail)


def test_they_are_taken_where_they_are_no_number_and_digits_may_be_text():
    assert send('"is_paid": true, "note": "NaN", "amount": "12.5", "Count": "3"').accepted


@pytest.mark.parametrize("text", ['{"price": true}', '{"price": "nan"}'])
def test_nor_are_they_in_an_answer_or_an_agents_arguments(text):
    with pytest.raises(ValidationError, match="price"):
        Codec(Item, "item").parse(text)
