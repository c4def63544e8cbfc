"""What users give to a worker by name: a payload codec, and a sink."""

from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec


class Backwards(PayloadCodec):
    async def encode(self, payloads):
        backwards = {"encoding": b"binary/backwards"}
        return [Payload(metadata=backwards, data=p.SerializeToString()[::-1]) for p in payloads]

    async def decode(self, payloads):
        return [Payload.FromString(payload.data[::-1]) for payload in payloads]


codec = Backwards()


def sink(partition, entries):
    with open("sunk.txt", "a") as file:
        file.writelines(f"{entry.seq}\n" for entry in entries)
