"""Where each thing lives in the state. Changing a key here changes the store's format.

A topic is something that runs can wait on. The topic of a world field or row, or of a reflex,
is its key. A key's first segment names its *range*, and each range has a line in `SEGMENTS`.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

META = "meta"
SWITCHES = "latch/"
PROPERTY_SHAPES = "property/"
WORLD = "world/"
RUNS = "run/"
REFLEXES = "reflex/"
FLYING = "flying/"
OPEN_REQUESTS = "open/"
QUEUES = "queue/"
TIMERS = "timer/"
WAKEUPS = "wakeup/"
PREDICTED = "predicted/"
CHANGING = "changing/"
FAILED_SIGNALS = "failed/"
ROLES = "role/"
REQUESTS = "request/"
BUFFERED = "mail/"
SEALED = "sealed/"
FIELDS = "field/"
KEYED = "keyed/"
ORDERS = "order/"
SEEN = "seen/"
TRANSIENT = "transient/"
RETENTION = "retention"
NOTES_FOR_PRUNES = (TRANSIENT, "turn/", "uses/")
"""Nothing else reads their values, and earlier releases wrote none."""
ALL_CALLS = ("call/", "superseded/")
PROTECTIONS = "protections"
UNIT_MIGRATIONS = "migrated"
BACKUP = "backup"
"""In a backup alone: the instant at which it was taken."""

BUDGETS_TOPIC = "budgets"
DEFINITION_TOPIC = "definition"
PREDICTION_TOPIC = "prediction"
RESTORE_TOPIC = "restore"

# Stashed by the kernel. No escaped name ends like these.
CALL_MARK = "%call"
QUESTION_MARK = "%question"
USED_MARK = "%used"
TRANSCRIPT_MARK = "%told/"

_YEAR_ZERO = 10**17
_LAST = 10**12 - 1


class Segment(Enum):
    TEXT = auto()
    RUN = auto()
    """A run's number, where it has that form: the unit's switches have a word in its place."""
    POSITION = auto()
    COUNTDOWN = auto()
    """A position, written so that the latest sorts first."""
    INSTANT = auto()
    REQUEST = auto()
    """A request's id. Among the timers it may be a run's or a call's instead."""


_ONLY_TEXT = (
    "artifact", "backup", "budget", "changed", "definition", "dwell", "field", "forgotten",
    "history", "joins", "keyed", "meta", "migrated", "migrations", "order", "property",
    "protections", "reflex", "retention", "role", "sample", "seen", "sketch", "takes-secrets",
    "used", "wakeup", "watch", "world",
)  # fmt: skip
_OF_A_RUN = (
    "call", "graft", "input", "latch", "run", "session", "stash", "superseded", "taken", "turn",
    "uses",
)  # fmt: skip

SEGMENTS: dict[str, tuple[Segment, ...]] = {
    **dict.fromkeys(_ONLY_TEXT, ()),
    **dict.fromkeys(_OF_A_RUN, (Segment.RUN,)),
    **dict.fromkeys(("failed", "open", "predicted", "sealed"), (Segment.POSITION,)),
    "changing": (Segment.TEXT, Segment.POSITION),
    # A response's attempt has its reflex before its run.
    "flying": (Segment.RUN, Segment.RUN),
    "letter": (Segment.RUN, Segment.POSITION),
    "mail": (Segment.TEXT, Segment.TEXT, Segment.POSITION),
    "queue": (Segment.TEXT, Segment.TEXT, Segment.POSITION),
    "request": (Segment.REQUEST,),
    "spent": (Segment.TEXT, Segment.INSTANT),
    "timer": (Segment.INSTANT, Segment.REQUEST),
    "trail": (Segment.RUN, Segment.COUNTDOWN),
    "transient": (Segment.INSTANT,),
}
"""What follows the name of each range. Any further segments are text."""


class Parsed(NamedTuple):
    """A key, or the beginning of one. `str` gives it back."""

    range: str
    segments: tuple[tuple[Segment, int | str], ...]

    def __str__(self) -> str:
        return "/".join([self.range, *(_written(*segment) for segment in self.segments)])

    @property
    def run(self) -> int | None:
        return next((int(value) for kind, value in self.segments if kind is Segment.RUN), None)


def parse(key: str) -> Parsed:
    name, *texts = key.split("/")
    kinds = SEGMENTS[name] + (Segment.TEXT,) * len(texts)
    return Parsed(name, tuple(map(_read, kinds, texts)))


def _read(kind: Segment, text: str) -> tuple[Segment, int | str]:
    match kind:
        case Segment.RUN if len(text) == len(number(0)) and text.isdecimal():
            return kind, int(text)
        case Segment.POSITION if text:
            return kind, int(text)
        case Segment.COUNTDOWN if text:
            return kind, _LAST - int(text)
        case Segment.INSTANT if text:
            return kind, instant_in(text)
        case Segment.REQUEST if text:
            return kind, text
    return Segment.TEXT, text


def _written(kind: Segment, value: int | str) -> str:
    if isinstance(value, str):
        return value
    if kind is Segment.INSTANT:
        return instant(value)
    return number(_LAST - value if kind is Segment.COUNTDOWN else value)


def part(text: str) -> str:
    """Users' text as one segment of a key or a path."""
    return text.replace("%", "%25").replace("/", "%2F")


def name_in(segment: str) -> str:
    return segment.replace("%2F", "/").replace("%25", "%")


def number(value: int) -> str:
    return f"{value:012}"


def instant(value: int) -> str:
    return f"{value + _YEAR_ZERO:018}"


def instant_in(segment: str) -> int:
    return int(segment) - _YEAR_ZERO


def run_number(run_id: str) -> int:
    return int(run_id[1:])


@lru_cache(1024)
def _of(run_id: str) -> str:
    return run_id[1:].zfill(12)


def run(run_id: str) -> str:
    return RUNS + _of(run_id)


def run_input(run_id: str) -> str:
    return f"input/{_of(run_id)}"


def runs_with_key(key: str) -> str:
    return f"{KEYED}{part(key)}/"


def run_with_key(tree: str, key: str) -> str:
    return runs_with_key(key) + part(tree)


def run_topic(run_id: str) -> str:
    return f"holds/{run_id}"


def run_of_topic(topic: str) -> int | None:
    """The number of the only run that can wait on it, if there is such a run."""
    if topic.startswith(run_topic("")):
        return int(topic.removeprefix(run_topic("r")))
    return parse(topic).run if topic.startswith((SWITCHES, "session/")) else None


def all_of_run(run_id: str) -> list[str]:
    """The ranges in which a run that has ended still has rows."""
    kinds = ("call", "graft", "session", "stash", "superseded", "taken", "trail", "turn")
    return [f"{kind}/{_of(run_id)}/" for kind in kinds]


def stashes_of(run_id: str) -> str:
    return f"stash/{_of(run_id)}/"


def stashes(run_id: str, path: str) -> str:
    """What the nodes at and beneath `path` keep for their activations."""
    return f"{stashes_of(run_id)}{path}/"


def stash(run_id: str, path: str, activation: str, name: str) -> str:
    return f"{stashes(run_id, path)}{activation}/{name}"


def turns_of(run_id: str) -> str:
    """Where the latest turn of each of its loops began, by the path of the loop's child."""
    return f"turn/{_of(run_id)}/"


def graft(run_id: str, path: str) -> str:
    return f"graft/{_of(run_id)}/{path}"


def buffer_cursor(run_id: str, address: str) -> str:
    return f"taken/{_of(run_id)}/{address}"


def letters(run_id: str) -> str:
    """The signals that came for this run's key while it ran. Its successors inherit them."""
    return f"letter/{_of(run_id)}/"


def session(run_id: str) -> str:
    """Its record. As a topic, it shows that the run waits for its caller or its user."""
    return f"session/{_of(run_id)}/state"


def tickets(run_id: str) -> str:
    return f"session/{_of(run_id)}/ticket/"


def ticket(run_id: str, count: int) -> str:
    return tickets(run_id) + number(count)


def is_a_ticket(key: str) -> bool:
    return key.startswith("session/") and key.split("/")[2:3] == ["ticket"]


def joins(scope: str, digest: str) -> str:
    """The latest ticket for one tool and its arguments, of one caller or one run."""
    return f"joins/{part(scope)}/{digest}"


def call(run_id: str, call_id: str) -> str:
    return f"call/{_of(run_id)}/{call_id}"


def superseded(run_id: str, key: str) -> str:
    """A reopened call's earlier self, kept while one of its attempts may still report."""
    return f"superseded/{_of(run_id)}/{key}"


@lru_cache
def queue(lane: str) -> str:
    return f"{QUEUES}{lane}/"


def queued(lane: str, priority: int, run_id: str, seq: int) -> str:
    """By priority, then the oldest run first."""
    return f"{QUEUES}{lane}/{999 - priority:03}{_of(run_id)}/{seq:012}"


def responding(reflex: str) -> str:
    """The attempts that one reflex has in flight. It is also the topic of its slots."""
    return f"{FLYING}%{part(reflex)}/"


def flying(run_id: str, call_id: str, among: str = FLYING) -> str:
    return f"{among}{_of(run_id)}/{call_id}"


def changing(tool: str) -> str:
    """The predictions of one tool's unsettled calls."""
    return f"{CHANGING}={part(tool)}/"


def undo_log(run_id: str) -> str:
    return f"trail/{_of(run_id)}/"


def undo_entry(run_id: str, seq: int) -> str:
    """Counted down, so that a scan meets the newest first."""
    return undo_log(run_id) + number(_LAST - seq)


def artifact(digest: str) -> str:
    return f"artifact/{digest}"


def artifacts_of(run_id: str) -> str:
    return f"uses/{_of(run_id)}/"


def users_of(digest: str) -> str:
    return f"used/{digest}/"


def sealed(seq: int) -> str:
    return SEALED + number(seq)


def role(name: str) -> str:
    return ROLES + part(name)


def request(request_id: str) -> str:
    return REQUESTS + part(request_id)


def open_request(seq: int) -> str:
    return OPEN_REQUESTS + number(seq)


def timer(due: int, owner: str) -> str:
    return f"{TIMERS}{instant(due)}/{owner}"


def due_in(timer_key: str) -> int:
    return instant_in(timer_key.split("/")[1])


@lru_cache(1024)
def watchers(topic: str) -> str:
    return f"watch/{part(topic)}/"


def topic_in(key: str) -> str | None:
    """Of a key that lists a watcher, or the beginning of one that names its topic."""
    name, _, rest = key.partition("/")
    return name_in(rest.partition("/")[0]) if name == "watch" and rest else None


def watching(topic: str, run_id: str, call_id: str = "") -> str:
    return f"{watchers(topic)}{_of(run_id)}{call_id}"


@lru_cache(1024)
def changed(topic: str) -> str:
    return f"changed/{part(topic)}"


def seen(source: str, signal_id: str) -> str:
    return f"{SEEN}{part(source)}/{part(signal_id)}"


def transient(since: int, key: str) -> str:
    """Says that a prune may drop the row `key`, once it prunes that instant."""
    return f"{TRANSIENT}{instant(since)}/{key}"


def forgotten(signal_type: str, source: str) -> str:
    """The date of the newest such sample whose id has been pruned."""
    return f"forgotten/{part(signal_type)}/{part(source)}"


def newest(order: str, key: str) -> str:
    return f"{ORDERS}{part(order)}/{part(key)}"


def buffer(signal_type: str, match: str) -> str:
    return f"{BUFFERED}{part(signal_type)}/{part(match)}/"


def sample(signal_type: str) -> str:
    return f"sample/{part(signal_type)}"


def switches(run_id: str) -> str:
    """Those of one run or, with no id, of the unit."""
    return f"{SWITCHES}{part(_of(run_id)) if run_id else 'unit'}/"


@lru_cache(1024)
def switch(run_id: str, rule: str) -> str:
    return switches(run_id) + part(rule)


def dwell(rule: str) -> str:
    return f"dwell/{part(rule)}"


def histories(name: str) -> str:
    return f"history/{part(name)}/"


def history(name: str, key: str) -> str:
    return f"{histories(name)}={part(key)}"


def property_shape(name: str) -> str:
    return PROPERTY_SHAPES + part(name)


def property_error(name: str) -> str:
    """Among the switches, since it too stays until it is re-armed."""
    return f"{SWITCHES}property/{part(name)}"


def set_aside(tool: str) -> str:
    return f"{SWITCHES}tool/{part(tool)}"


def field(name: str) -> str:
    return f"{WORLD}{name}"


def rows(name: str) -> str:
    return f"{WORLD}{name}/"


def field_in(key: str) -> str:
    return key.split("/", 2)[1]


def reflex(name: str) -> str:
    return REFLEXES + part(name)


def budget(name: str) -> str:
    return f"budget/{part(name)}"


def spending(name: str) -> str:
    return f"spent/{part(name)}/"


def definition(version: str) -> str:
    return f"definition/{version}"


def migrations(version: str) -> str:
    """The names of those that were already declared in this version."""
    return f"migrations/{version}"


def sketch(version: str) -> str:
    return f"sketch/{version}"
