"""A bit flips in what Temporal keeps for a partition."""

import asyncio
import os

import pytest

import bt_exec as bt
from bt_exec.drivers.temporalio import blobs, names, wire
from bt_exec.drivers.temporalio.limits import LIMITS
from tests.executive.parts import Job, new_unit, one_call
from tests.temporalio.rig import running, signal, until
from tests.temporalio.test_layers import Shelves

BLOB = blobs.inline(wire.Body({"call/1": '{"amount": 1234}'}, b"[]"))
FLIGHT = wire.Flight("r1", "c", "k", 1, "pay", "ordinary", 30.0, "terms", False, BLOB)


def flips_of(data):
    for at in range(len(data)):
        for bit in range(8):
            yield data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (wire.start_in, wire.Start(wire.FORMAT, "desk", "", "tip", 7, [BLOB])),
        (wire.record_in, wire.Record("tip", ["7"], wire.LedgerChunk(7, BLOB), flights=[FLIGHT])),
        (wire.post_in, wire.Post("7", "signals", BLOB)),
        (lambda data: wire.decode(wire.Flight, data), FLIGHT),
    ],
    ids=["start", "record", "post", "flight"],
)
def test_law_21_every_flipped_bit_of_a_payload_is_noticed(read, message):
    assert wire.encode(read(wire.encode(message))) == wire.encode(message)
    for data in flips_of(wire.encode(message)):
        with pytest.raises(bt.StoreError, match="damaged record"):
            read(data)


def test_a_flipped_bit_on_a_shelf_is_a_store_error(monkeypatch):
    shelves = Shelves()
    monkeypatch.setattr(blobs, "first_input", shelves.first_input)
    post = blobs.Blobs(shelves, "unit", LIMITS)
    blob = asyncio.run(post.wrap(os.urandom(100), "", 10))
    [(shelf, piece)] = shelves.items()
    shelves[shelf] = next(flips_of(piece))
    with pytest.raises(bt.StoreError, match=f"damaged record .the shelves from {shelf}"):
        asyncio.run(post.open(bytes, blob))


def test_law_21_a_damaged_post_stops_its_partition_and_its_readers(connection, called, caplog):
    paid = []
    unit = one_call(lambda: paid.append(1), unit=new_unit(called))
    events = blobs.inline([wire.written(signal(Job(name="1234"), "a"))])
    data = wire.encode(wire.Post("1234", "signals", events)).replace(b"1234", b"9234", 1)
    with running(unit, connection) as handle:
        workflow = connection.client.get_workflow_handle(names.workflow_id(called, ""))
        connection.run(workflow.signal(names.POST, data))
        until(lambda: "keeps its inputs: this partition has a damaged record" in caplog.text)
        with pytest.raises(bt.StoreError, match="damaged record"):
            handle.runs()
    assert paid == []
