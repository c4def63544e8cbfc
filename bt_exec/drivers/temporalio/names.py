"""What things are called in Temporal. Running workflows depend on these names."""

from urllib.parse import unquote

from bt_exec.kernel.state.keys import part
from bt_exec.ledger.events import Lane

DEFAULT = ""
"""The partition that every unit has. It also keeps the list of the others."""

UNIT_WORKFLOW = "bt-exec.unit"
PARTITION_WORKFLOW = "bt-exec.partition"
SHELF_WORKFLOW = "bt-exec.shelf"

POST = "post"
OVERFLOW = "overflow"
FULL = "full"

ROUND = "round"
ATTEMPT = "attempt"
COMMIT = "commit"
RELAY = "relay"
DELIVER = "deliver"
IS_NEEDED = "is-needed"

CODEC_SETTING = "BT_EXEC_TEMPORAL_CODEC"

_PREFIX = "bt-exec/"


def workflow_id(unit: str, partition: str) -> str:
    return f"{queue(unit)}/{part(partition)}" if partition else queue(unit)


def unit_of(default_partition_id: str) -> str:
    return unquote(default_partition_id.removeprefix(_PREFIX))


def queue(unit: str, lane: Lane = "ordinary") -> str:
    """Workflows share the ordinary calls' queue, so that a worker can start those at once."""
    return _PREFIX + part(unit) + ("" if lane == "ordinary" else f"/{lane}")


def ledger_queue(unit: str) -> str:
    return f"{queue(unit)}/ledger"


def in_words(unit: str, partition: str) -> str:
    return f"partition '{partition}' of '{unit}'" if partition else f"the unit '{unit}'"
