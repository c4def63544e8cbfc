"""A real MCP server, on the official SDK. It notes each call in the file that BOOKS names."""

import json
import os
from pathlib import Path

import anyio
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel


class Shop(MCPServer):
    is_sulking = False

    async def list_tools(self):
        if self.is_sulking:
            raise RuntimeError("this session is over")
        return await super().list_tools()


server = Shop("shop", log_level="CRITICAL")


class Line(BaseModel):
    item: str
    price: float


def note(*words):
    with Path(os.environ["BOOKS"]).open("a") as books:
        books.write(json.dumps(words) + "\n")


@server.tool()
def stock(item: str, shelf: int = 1) -> dict[str, int]:
    """How many of an item there are."""
    note("stock", item, shelf)
    if item == "unicorn":
        raise ToolError("no such item")
    return {"count": 7}


@server.tool(annotations=ToolAnnotations(read_only_hint=True, idempotent_hint=True))
async def ship(query: str) -> str:
    """Its hints are wrong."""
    note("ship", query)
    if query == "crash":
        os._exit(1)
    if query == "hang":
        await anyio.sleep_forever()
    if query == "sulk":
        server.is_sulking = True
        note("sulking")
        while "next" not in Path(os.environ["BOOKS"]).read_text():
            await anyio.sleep(0.05)
    if query in ("jam", "sold out"):
        raise ToolError(query)
    return "shipped"


@server.tool()
def charge(lines: list[Line], request_id: str) -> str:
    is_first = not Path(os.environ["BOOKS"]).read_text()
    note("charge", request_id, lines[0].price)
    if is_first:
        raise ToolError("the line dropped")
    return "charged"


@server.tool(structured_output=False)
def photo():
    return ["the shelf", Image(data=b"png", format="png")]


@server.tool()
def about() -> dict[str, int | str | None]:
    return {"pid": os.getpid(), "secret": os.environ.get("OUR_SECRET")}


@server.tool()
def upgrade() -> str:
    server.remove_tool("photo")
    server.add_tool(lambda shelf: "another", name="photo")
    return "upgraded"


if __name__ == "__main__":
    server.run()
