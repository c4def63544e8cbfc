"""A chat with one tool, on a local model: python local_chat.py URL MESSAGE..."""

import sys
import tempfile

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.adapters import ModelReasoner

ORDERS = {"A-17": "shipped, and arrives on Friday", "B-42": "cancelled and refunded"}


class Wrote(bt.Signal, type="wrote"):
    chat: str = "ann"
    text: str


class Talk(BaseModel):
    chat: str


def desk(url):
    unit = bt.Unit("desk")

    @unit.tool(effect="none")
    def order_status(order_id: str) -> str:
        """Look up the status of an order by its id."""
        print(f"  order_status({order_id!r})")
        return ORDERS.get(order_id, "there is no such order")

    @unit.tool(grant=True)
    def say(text: str) -> None:
        print(f"< {text}")

    serve = unit.prompt(
        "serve",
        instructions=(
            "You help a shop's customers. Use a tool to look up an order. "
            "Once you have the tool's response, tell the customer in one plain sentence."
        ),
        reasoner=ModelReasoner("smollm2", base_url=url, prices=0, settings={"temperature": 0}),
        timeout=300,
    )

    @unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, state=Talk)
    def support():
        return bt.Chat(serve, hears=Wrote, says=say, tools=[order_status], max_turns=4)

    return unit


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with (
        tempfile.TemporaryDirectory() as folder,
        bt.Executive(desk(sys.argv[1]), f"{folder}/desk.db") as executive,
    ):
        for text in sys.argv[2:]:
            print(f"> {text}")
            executive.send(Wrote(text=text))
            executive.wait_until_idle(10, timeout=900)
