"""Finds and replaces the positions, instants and requests that a row holds.

The annotations of its record say where they are, and `keys.parse` does for its key. In a value of
no declared type, an integer counts by the range of `reserved` that it is in. No text is searched.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from msgspec import DecodeError, Struct
from msgspec.structs import force_setattr

from bt_exec.analysis.verifier import ranges, reserved
from bt_exec.analysis.verifier.states import Rows
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.keys import Segment
from bt_exec.kernel.state.meanings import Key, Meaning, RequestId
from bt_exec.kernel.state.records import SignalRecord, TicketRecord, Waiter, decode, encode

Visit = Callable[[Meaning, Any], Any]
"""Is shown each thing that is found, and returns what is to stand in its place."""
Walk = Callable[[Any, Visit], Any]
"""Returns the value once it has been visited. It may change the one that it is given."""

_OF_SEGMENTS = {
    Segment.POSITION: Meaning.POSITION,
    Segment.COUNTDOWN: Meaning.POSITION,
    Segment.INSTANT: Meaning.INSTANT,
    Segment.REQUEST: Meaning.REQUEST,
}
# In the memory of built-in nodes, these are not known by their value: a deadline may be a date of
# the calendar, and the digest of a transcript or of a chat's words may be any number at all.
_DEADLINE, _DIGESTS = "due", ("trace", "said")
_SAMPLE = "sample"


class Held(NamedTuple):
    """What a row holds, in its key or its text."""

    positions: tuple[int, ...]
    instants: tuple[int, ...]
    requests: tuple[str, ...]


_NOTHING = Held((), (), ())
_MEANINGS = (Meaning.POSITION, Meaning.INSTANT, Meaning.REQUEST)


@lru_cache(1 << 13)
def held_in(key: str, text: str) -> Held:
    found: list[tuple[Meaning, Any]] = []

    def note(meaning: Meaning, value: Any) -> Any:
        found.append((meaning, value))
        return value

    _walk_key(key, note)
    _walk_text(key, text, note)
    if not found:
        return _NOTHING
    return Held(*(tuple([value for of, value in found if of is each]) for each in _MEANINGS))


def rewritten(rows: Rows, meaning: Meaning, new: Mapping[Any, Any]) -> dict[str, str]:
    """With what `new` gives for each position, instant or request that it has."""
    result, place = {}, _MEANINGS.index(meaning)
    for key, text in rows.items():
        if (held := held_in(key, text)) is not _NOTHING:
            changes = tuple([(old, new[old]) for old in held[place] if new.get(old, old) != old])
            # Untyped JSON may be spaced otherwise than `encode` would, and equal values must be
            # equal rows whether or not they have ever been rewritten.
            if changes or _holds(key) is Any:
                key, text = _rewritten(key, text, meaning, changes)
        result[key] = text
    return result


@lru_cache(1 << 13)
def _rewritten(
    key: str, text: str, meaning: Meaning, changes: tuple[tuple[Any, Any], ...]
) -> tuple[str, str]:
    new = dict(changes)

    def replace(of: Meaning, value: Any) -> Any:
        return new.get(value, value) if of is meaning else value

    return _walk_key(key, replace), _walk_text(key, text, replace)()


def _walk_key(key: str, visit: Visit) -> str:
    if (parsed := _parsed(key)) is None:
        return key
    segments = tuple(
        (kind, visit(_OF_SEGMENTS[kind], value) if kind in _OF_SEGMENTS else value)
        for kind, value in parsed.segments
    )
    return key if segments == parsed.segments else str(parsed._replace(segments=segments))


@lru_cache(1 << 13)
def _parsed(key: str) -> keys.Parsed | None:
    """None if there is nothing in it to find."""
    if ranges.range_of(key) in ranges.TRUTHS:
        return None
    parsed = keys.parse(key)
    return parsed if any(kind in _OF_SEGMENTS for kind, _ in parsed.segments) else None


@lru_cache(1 << 13)
def _holds(key: str) -> Any:
    """What the kernel stashes for a node has a type, which its mark tells."""
    if (name := ranges.range_of(key)) == "stash":
        if key.endswith(keys.QUESTION_MARK):
            return RequestId
        if key.endswith(keys.CALL_MARK) or keys.TRANSCRIPT_MARK in key:
            return str
    return TicketRecord if keys.is_a_ticket(key) else ranges.RANGES[name].holds


def _walk_text(key: str, text: str, visit: Visit) -> Callable[[], str]:
    """Returns how to get the new text, which a search does not need."""
    kind = _holds(key)
    if (walk := walk_of(kind)) is None:
        return lambda: text
    if kind is Key or kind is RequestId:
        return partial(str, walk(text, visit))
    if kind is Waiter:
        waiter = Waiter.of(text)
        return partial(str, walk(waiter, visit) if waiter.request else text)
    if kind is not Any:
        return partial(encode, walk(decode(kind, text), visit))
    if sample := _sample_in(key, text):
        sample = _walk_record(sample, visit)
        return lambda: encode(encode(sample))
    try:
        return partial(encode, walk(decode(Any, text), visit))
    except DecodeError:
        # The kernel stashes ids and words too.
        return lambda: text


def _sample_in(key: str, text: str) -> SignalRecord | None:
    """A node that takes a sample has the text of its record stashed."""
    try:
        is_a_sample = key.rpartition("/")[2] == _SAMPLE
        return decode(SignalRecord, decode(str, text)) if is_a_sample else None
    except DecodeError:
        return None


@cache
def walk_of(kind: Any) -> Walk | None:
    """None if no value of this type holds anything to find."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return _walk_untyped
    if origin is Annotated:
        meaning = next((note for note in arguments if isinstance(note, Meaning)), None)
        return walk_of(arguments[0]) if meaning is None else _walk_of_meaning(meaning)
    if isinstance(kind, type) and issubclass(kind, Struct | tuple):
        return _walk_record if _fields_of(kind) else None
    walks = [*map(walk_of, arguments)]
    if not (any(walks) or (isinstance(kind, type) and _fields_of(kind))):
        return None
    if origin in (list, dict) and walks in ([_walk_untyped], [None, _walk_untyped]):
        return _walk_untyped
    parts = [walk or _leave for walk in walks]
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        walk = next(filter(None, walks))
        return lambda value, visit: None if value is None else walk(value, visit)
    if origin is dict:
        of_key, of_value = parts
        return lambda items, visit: {of_key(k, visit): of_value(v, visit) for k, v in items.items()}
    if origin in (list, set, frozenset) or (origin is tuple and ... in arguments):
        return lambda items, visit: origin([parts[0](item, visit) for item in items])
    if origin is tuple:
        return lambda items, visit: (*(w(it, visit) for w, it in zip(parts, items, strict=True)),)
    raise TypeError(f"the verifier cannot look into a {kind}. Add a case to {__name__}.walk_of.")


def _walk_of_meaning(meaning: Meaning) -> Walk:
    if meaning is Meaning.KEY:
        return lambda key, visit: key and _walk_key(key, visit)
    return lambda value, visit: value and visit(meaning, value)


@cache
def _fields_of(kind: type) -> dict[str, Walk]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: walk for name, hint in hints.items() if (walk := walk_of(hint))}


def _walk_record(record: Any, visit: Visit) -> Any:
    kind: type = type(record)
    for name, walk in _fields_of(kind).items():
        if value := getattr(record, name):
            if isinstance(record, Struct):
                force_setattr(record, name, walk(value, visit))
            else:
                record = record._replace(**{name: walk(value, visit)})
    return record


def _walk_untyped(value: Any, visit: Visit) -> Any:
    kind = type(value)
    if kind is list:
        for index, item in enumerate(value):
            if type(item) is not str:
                value[index] = _walk_untyped(item, visit)
    elif kind is dict:
        for name, item in value.items():
            if type(item) is not int:
                _walk_untyped(item, visit)
            elif name == _DEADLINE and item not in reserved.POSITIONS:
                value[name] = visit(Meaning.INSTANT, item)
            elif name not in _DIGESTS or item in reserved.POSITIONS:
                value[name] = _walk_untyped(item, visit)
    elif kind is int and value >= reserved.POSITIONS.start:
        if value in reserved.POSITIONS:
            return visit(Meaning.POSITION, value)
        if value in reserved.INSTANTS:
            return visit(Meaning.INSTANT, value)
    return value


def _leave(value: Any, visit: Visit) -> Any:
    return value
