"""What the gate lets through is what the server gets, for schemas of any shape."""

from decimal import Decimal

import pytest
from pydantic import SecretStr, ValidationError

import bt_exec as bt
from bt_exec.adapters.mcp.arguments import arguments_model, as_sent
from bt_exec.model.values.codec import Codec

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
TREE = {
    "properties": {"root": {"$ref": "#/$defs/Node"}},
    "$defs": {"Node": {"properties": {"n": NUMBER, "next": {"$ref": "#/$defs/Node"}}}},
}
ODD = ["from", "from_", "schema", "_id", "a-b", "a_b", "model_config", "2", "", "开始", "$ref"]


def codec(schema, hidden=None):
    return Codec(arguments_model("tool", {"type": "object", **schema}, hidden), "tool")


def sent(schema, given, hidden=None):
    """After a trip through the store."""
    arguments = codec(schema, hidden)
    return as_sent(arguments.load(arguments.dump(arguments.validate(given))))


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        ({}, {}),
        ({"properties": {"a": {}, "b": {"default": 3}, "c": True}}, {"a": None}),
        ({"properties": dict.fromkeys(ODD, TEXT), "required": ODD}, {n: f"<{n}>" for n in ODD}),
        ({"properties": dict.fromkeys(ODD, TEXT)}, {"from_": "x", "a-b": "y"}),
        ({"additionalProperties": TEXT}, {"anything": "x"}),
        (TREE, {"root": {"next": {"next": {"n": 1.5}}}}),
        ({"$ref": "#/$defs/Node", "$defs": TREE["$defs"]}, {"n": 1}),
    ],
)
def test_arguments_arrive_as_given(schema, given):
    assert sent(schema, given) == given
    assert codec(schema).schema["type"] == "object"
    assert codec(schema).shape


def test_a_decimal_goes_as_the_schema_wants_it():
    schema = {"properties": {"a": TEXT, "b": NUMBER, "c": {"type": "integer"}}}
    given = {"a": Decimal("19.90"), "b": Decimal("19.90"), "c": Decimal("20.00")}
    assert sent(schema, given) == {"a": "19.90", "b": 19.9, "c": 20}


@pytest.mark.parametrize(
    ("schema", "given", "said"),
    [
        ({"properties": {"a": TEXT}, "required": ["a"]}, {}, "required"),
        ({"properties": {"a": TEXT}}, {"b": "x"}, "Extra inputs"),
        ({"properties": {"a": TEXT}}, {"a": None}, "a: None is not of type"),
        ({"properties": {"a": NUMBER}}, {"a": float("nan")}, "Out of range"),
        ({"properties": {"a": NUMBER}}, {"a": Decimal("0.12345678901234567891")}, "not of type"),
        ({"properties": {"a": {"maximum": 5}}}, {"a": 6}, "greater than the maximum"),
        ({"properties": {"a": TEXT}}, {"a": object()}, "serialize"),
        ({"properties": {"a": {}}}, {"a": [SecretStr("x")]}, "secret"),
        (TREE, {"root": {"next": {"next": {"n": "x"}}}}, "root.next.next.n"),
        (
            {"properties": {"a-b": NUMBER}, "additionalProperties": True},
            {"a-b": 1, "a_b": 9},
            "given twice",
        ),
    ],
)
def test_arguments_outside_the_schema_are_refused(schema, given, said):
    with pytest.raises(ValidationError, match=said):
        sent(schema, given)


def test_nobody_else_gives_the_key():
    schema = {"properties": {"key": TEXT}, "required": ["key"]}
    assert sent(schema, {}, "key") == {}
    with pytest.raises(ValidationError):
        sent(schema, {"key": "mine"}, "key")


@pytest.mark.parametrize(
    "part", [{"type": "money"}, {"$ref": "#/$defs/No"}, {"$ref": "other.json"}]
)
def test_a_broken_schema_is_a_definition_error(part):
    with pytest.raises(bt.DefinitionError, match="its schema cannot be used"):
        codec({"properties": {"a": part}})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\p{L}\p{N} ]+$", "Café 2", "a;b"),
        (r"^[\p{Lu}\_\-]+\:$", "É_-:", "p:"),
        (r"^(?<year>\d{4})-\k<year>$", "2020-2020", "2020-2021"),
        (r"^\d+$", "12", "١٢"),
        (r"^\d+$", "12", "12\n"),
        (r"^\u{1F600}.$", "😀😀", "😀"),
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"\A(?P<word>[a-z]+)\Z", "abc", "AabcZ"),
    ],
)
def test_a_pattern_is_read_as_ecmascript_wherever_it_stands(pattern, good, bad):
    value = {"properties": {"a": {"pattern": pattern}, "more": {"$ref": "#"}}}
    value["$schema"] = "http://json-schema.org/draft-07/schema#"
    inner = {"$schema": value["$schema"], "properties": {"a": {"pattern": pattern}}}
    names = {"patternProperties": {pattern: NUMBER}}
    for schema, given in [
        (value, lambda text: {"a": text}),
        (value, lambda text: {"more": {"a": text}}),
        (value | {"properties": {"in": inner}}, lambda text: {"in": {"a": text}}),
        ({"properties": {"in": {"anyOf": [inner]}}}, lambda text: {"in": {"a": text}}),
        (names | {"additionalProperties": False}, lambda text: {text: 1}),
        (names | {"unevaluatedProperties": False}, lambda text: {text: 1}),
    ]:
        assert sent(schema, given(good)) == given(good)
        with pytest.raises(ValidationError):
            sent(schema, given(bad))


def test_a_pattern_of_no_dialect_is_a_definition_error():
    with pytest.raises(bt.DefinitionError, match="its schema cannot be used"):
        codec({"properties": {"a": {"pattern": "("}}})
