"""JSON Schema's patterns are ECMAScript's, which `jsonschema` would read as Python's."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry
from regress import Regex, RegressError

Schema = dict[str, Any]

_FORMATS = FormatChecker(())


def validators_for(schema: Schema) -> Callable[[Any], Any]:
    """Makes validators in the dialect of `schema`. Raises SchemaError if that is not valid."""
    dialect: Any = validator_for(schema, Draft202012Validator)
    dialect.check_schema(schema, format_checker=_FORMATS)

    def validator(part: Any) -> Any:
        # An empty registry, so that nothing that a schema names is ever fetched.
        return _with_our_patterns(validator_for(part, dialect))(part, registry=Registry())

    return validator


@lru_cache(maxsize=1024)
def _finder(pattern: str) -> Callable[[str], object]:
    # Unicode mode forbids needless escapes such as \_, which real schemas are full of.
    plain = re.sub(r"\\([\W_])", _by_its_number, pattern)
    with suppress(RegressError):
        return Regex(plain, "u").find
    # A server in Python publishes its own dialect, as in (?P<name>...) and \Z.
    with suppress(re.error):
        return re.compile(pattern).search
    return Regex(pattern).find


def _by_its_number(escape: re.Match[str]) -> str:
    return f"\\u{{{ord(escape[1]):x}}}"


@_FORMATS.checks("regex", raises=RegressError)
def _is_a_pattern(pattern: object) -> bool:
    return not isinstance(pattern, str) or bool(_finder(pattern))


@cache
def _with_our_patterns(dialect: Any) -> Any:
    ours: dict[str, Any] = {"pattern": _pattern, "patternProperties": _pattern_properties}
    for word in dialect.VALIDATORS.keys() & {"additionalProperties", "unevaluatedProperties"}:
        ours[word] = partial(_other_properties, dialect.VALIDATORS[word])

    def evolve(self: Any, **changes: Any) -> Any:
        """Wherever it meets $schema, the library's would go back to a class of its own."""
        given = {"schema": self.schema, "_resolver": self._resolver} | changes
        return _with_our_patterns(validator_for(given["schema"], dialect))(**given)

    extended = extend(dialect, ours)  # type: ignore[no-untyped-call]
    extended.evolve = evolve
    return extended


def _pattern(_: Any, pattern: str, value: Any, __: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _finder(pattern)(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, parts: Schema, value: Any, _: Schema) -> Iterator[Any]:
    for pattern, part in parts.items() if isinstance(value, dict) else ():
        for name in filter(_finder(pattern), value):
            yield from validator.descend(value[name], part, path=name, schema_path=pattern)


def _other_properties(
    theirs: Callable[..., Any], validator: Any, rest: Any, value: Any, schema: Schema
) -> Any:
    """The library's own check, with the names that a pattern matches given as properties."""
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        matched = {name: True for name in value if any(_finder(p)(name) for p in patterns)}
        schema = schema | {"properties": matched | schema.get("properties", {})}
        del schema["patternProperties"]
    return theirs(validator, rest, value, schema)
