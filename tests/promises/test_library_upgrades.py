"""Upgrading a library changes no tool's schema, and so parks no run."""

from decimal import Decimal
from fractions import Fraction
from typing import Annotated

import pytest
from pydantic import WithJsonSchema

from bt_exec.model.values.codec import Codec

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
FRACTION = TEXT | {"format": "fraction"}


@pytest.mark.parametrize(
    ("kind", "schema"),
    [
        (Decimal, {"anyOf": [NUMBER, TEXT]}),
        (Decimal, {"anyOf": [NUMBER, TEXT | {"pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}]}),
        (Fraction, FRACTION),
        (Fraction, {"anyOf": [NUMBER, FRACTION]}),
    ],
)
def test_each_way_that_pydantic_has_written_a_type_is_one_shape(kind, schema):
    written = Annotated[kind, WithJsonSchema(schema)]
    assert Codec(written, "then").shape == Codec(kind, "now").shape != Codec(str, "text").shape
    assert Codec(written | None, "then").shape == Codec(kind | None, "now").shape
