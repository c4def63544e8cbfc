"""What a partition's history holds. Histories outlive releases, so these shapes are a format."""

import operator
import zlib
from collections.abc import Iterable
from typing import Literal, TypeVar

from msgspec import DecodeError, Struct, field, json, msgpack, structs
from pydantic_core import from_json, to_json

from bt_exec.commands.table import EVENTS
from bt_exec.ledger.events import Entry, Event, Lane, data_of
from bt_exec.model.errors import StoreError

T = TypeVar("T")

FORMAT = 2
"""It covers the rows of the state too, so it rises whenever the store's format does."""

PostKind = Literal["signals", "commands", "report", "relay", "welcome", "join", "start"]
Written = tuple[str, str]
"""An event's kind, and its fields as JSON."""


class Message(Struct, omit_defaults=True, kw_only=True):
    checksum: bytes = b""
    """Of all the bytes before it, where the message is a whole payload. Format 1 has none."""


_BEFORE_THE_CHECKSUM = msgpack.encode({"checksum": bytes(4)})[1:-4]


class Damaged(StoreError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"this partition has a damaged record ({what}) in Temporal. "
            "Mend Temporal's database from a replica or a backup."
        )


class _Head(Message):
    """All that a start, a record or a post keeps from one format to the next."""

    format: int = 1
    id: str = ""


class Blob(Message):
    """A compressed value of any size: `data`, or else the `shelves` that hold it."""

    data: bytes = b""
    shelves: list[str] = field(default_factory=list)
    size: int = 0
    shelved_checksum: int | None = None


class Post(Message):
    """An input of the workflow. `events` holds a list of `Written`."""

    id: str
    kind: PostKind
    events: Blob | None = None
    member: str = ""
    """The partition that joins."""
    overdue: bool = False
    """It is one of the two reports on an attempt that outlived its timeout."""
    format: int = 1
    """Its shape has not changed since, so a worker that is not upgraded yet still takes it."""
    dates: list[int] = field(default_factory=list)
    """Of signals that go everywhere: when each entered the default partition's history."""
    promise: str = ""
    """Names a sender that has a protective signal still to post, unless it `ends_promise`."""
    ends_promise: bool = False


class Flight(Message):
    """An attempt to make. `command` holds the kernel's `Send`."""

    run: str
    call: str
    key: str
    send: int
    tool: str
    lane: Lane
    timeout: float
    contract: str
    """A digest of the tool's terms, under which the gate passed it."""
    can_be_reconciled: bool
    command: Blob


class Body(Message):
    writes: dict[str, str | None]
    entries: bytes


class LedgerChunk(Message):
    """The ledger up to entry `last`, since the leaf before. `body` holds a `Body`."""

    last: int
    body: Blob


class Relay(Message):
    """Posts that the default partition owes to others."""

    kind: PostKind
    members: list[str]
    events: list[Written]
    dates: list[int] = field(default_factory=list)


class Start(Message):
    """The input of a workflow run: all that the run before hands over."""

    format: int
    unit: str
    partition: str
    tip: str = ""
    """Names the state: each round gives it a new name."""
    seq: int = 0
    layers: list[Blob] = field(default_factory=list)
    """The state as writes, oldest first. All but the last are on shelves."""
    has_sink: bool = False
    delivered: int = 0
    undelivered: LedgerChunk | None = None
    relays: list[Blob] = field(default_factory=list)
    instant: int = 0
    """No post of this run is dated before it."""


class Round(Message):
    """What the workflow asks of the kernel. Temporal does not record it."""

    partition: str
    tip: str
    now: int
    posts: list[Post]
    has_more_posts: bool
    flying: dict[Lane, int]
    history_events: int
    history_bytes: int
    is_delivering: bool
    delivered: int
    history_signals: int = 0
    is_out_of_signals: bool = False


class Record(Message):
    """What came of a round. It decides everything that the workflow does next."""

    tip: str
    taken: list[str]
    leaf: LedgerChunk | None = None
    replies: Blob | None = None
    """For each post that has a sender, the list of its events' replies."""
    flights: list[Flight] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)
    relays: Blob | None = None
    due: int | None = None
    has_more: bool = False
    has_sink: bool = False
    full: str = ""
    """Why senders should give it no new work."""
    awaits_hand_over: bool = False
    next: Start | None = None
    instant: int = 0
    """The unit's time at its end."""
    format: int = 1
    """A run that began in an older format goes on in this one."""


class Delivery(Message):
    partition: str
    after: int
    leaves: list[LedgerChunk]


def encode(value: object) -> bytes:
    if not isinstance(value, Message):
        return msgpack.encode(value)
    data = msgpack.encode(structs.replace(value, checksum=bytes(4)))[:-4]
    return data + zlib.crc32(data).to_bytes(4)


def decode(kind: type[T], data: bytes) -> T:
    _require_intact(kind.__name__.lower(), data)
    return msgpack.decode(data, type=kind)


def _require_intact(what: str, data: bytes) -> None:
    whole = data[:-4]
    name = whole[-len(_BEFORE_THE_CHECKSUM) :].rjust(len(_BEFORE_THE_CHECKSUM))
    # The flipped bit may be in the checksum's own name.
    has_one = sum(map(operator.ne, name, _BEFORE_THE_CHECKSUM)) <= 1
    if has_one and zlib.crc32(whole).to_bytes(4) != data[-4:]:
        raise Damaged(f"a {what}")


def start_in(data: bytes) -> Start:
    return _of_this_release(Start, data)


def record_in(data: bytes) -> Record:
    return _of_this_release(Record, data)


def post_in(data: bytes) -> Post | None:
    """None for a signal that no sender of ours made, which must not stop the partition.

    Nor must a newer release's post. It is emptied, and a round refuses it to its sender.
    One of ours that is damaged does stop it: it was acknowledged, and may have been an alarm.
    """
    try:
        _require_intact("post", data)
        head = msgpack.decode(data, type=_Head)
        if head.format > FORMAT:
            return Post(head.id, "commands", format=head.format)
        return msgpack.decode(data, type=Post)
    except (DecodeError, UnicodeDecodeError, TypeError):
        return None


def too_new(format: int) -> str:
    return f"format {format}, from a newer release; this one reads up to {FORMAT}. Upgrade bt-exec."


def _of_this_release(kind: type[T], data: bytes) -> T:
    _require_intact(kind.__name__.lower(), data)
    try:
        if (format := msgpack.decode(data, type=_Head).format) > FORMAT:
            raise StoreError(f"this partition has {too_new(format)}")
        return msgpack.decode(data, type=kind)
    except (DecodeError, UnicodeDecodeError):
        raise Damaged(f"a {kind.__name__.lower()}") from None


def written(event: Event) -> Written:
    return event.KIND, json.encode(data_of(event)).decode()


def event_of(event: Written) -> Event:
    kind, fields = event
    return EVENTS[kind](**from_json(fields))


def entries_as_json(entries: Iterable[Entry]) -> bytes:
    return to_json([*entries], inf_nan_mode="strings")


def entries_in(body: Body) -> list[Entry]:
    return [Entry(*row) for row in from_json(body.entries)]
