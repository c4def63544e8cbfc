"""From --temporal, --unit and --partition to a connection and a partition."""

import os
from typing import TYPE_CHECKING

from bt_exec.cli.exits import WrongCall, connections
from bt_exec.cli.loading import load_object
from bt_exec.cli.options import OnTemporal
from bt_exec.drivers.temporalio.names import CODEC_SETTING, DEFAULT
from bt_exec.model.errors import brief, needs_extra
from bt_exec.views.text import counted

if TYPE_CHECKING:
    from bt_exec.drivers.temporalio.connection import Connection
    from bt_exec.drivers.temporalio.store import PartitionStore

MOST_NAMED = 5


def connect(address: str) -> "Connection":
    """It stays open until the command ends."""
    with needs_extra("temporal"):
        from temporalio.converter import PayloadCodec

        from bt_exec.drivers.temporalio.connection import Connection

    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal()) or "/" in host:
        raise WrongCall(
            f"--temporal is '{brief(address, 80)}'. Give HOST:PORT, as in localhost:7233."
        )
    codec = None
    if name := os.environ.get(CODEC_SETTING):
        codec = load_object(name, CODEC_SETTING)
        if not isinstance(codec, PayloadCodec):
            raise WrongCall(f"{CODEC_SETTING}: {name} is not an instance of PayloadCodec.")
    return connections.enter_context(Connection(address, codec))


def open_partition(place: OnTemporal) -> "PartitionStore":
    connection = connect(place.address)
    unit = _only_unit(connection) if place.unit is None else place.unit
    store = _open(connection, unit, place.partition or DEFAULT)
    if place.partition is None and (others := store.partitions()):
        raise WrongCall(
            f"'{unit}' has {counted(len(others), 'partition')} besides the default: "
            f"{_some(others)}. Give --partition NAME, or --partition '' for the default."
        )
    return store


def partitions_of(address: str, unit: str | None) -> list[str]:
    connection = connect(address)
    name = _only_unit(connection) if unit is None else unit
    return [DEFAULT, *_open(connection, name, DEFAULT).partitions()]


def _open(connection: "Connection", unit: str, partition: str) -> "PartitionStore":
    from bt_exec.drivers.temporalio.history_reader import NoSuchPartition
    from bt_exec.drivers.temporalio.store import PartitionStore

    store = PartitionStore(connection, unit, partition)
    try:
        store.position()
    except NoSuchPartition as error:
        advice = "partitions` lists those that it has" if partition else "worker` starts it"
        raise WrongCall(f"{error}. `bt-exec {advice}.") from None
    return store


def _only_unit(connection: "Connection") -> str:
    units = connection.units()
    if not units:
        raise WrongCall(
            f"Temporal at {connection.address} has no unit. `bt-exec worker` starts one."
        )
    if len(units) > 1:
        raise WrongCall(f"Temporal runs several units: {_some(units)}. Give --unit NAME.")
    return units[0]


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED] + ["…"] * (len(names) > MOST_NAMED))
