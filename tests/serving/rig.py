"""The official MCP client, on a served unit or on the real command."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests import forking
from tests.cli.commands import environment
from tests.executive.parts import PATIENCE, until
from tests.server.rig import bearer, served

TILL = "tests.serving.till"
MODES = ["legacy", "auto"]
"""With a handshake, and the stateless protocol."""
AGENTS = {"BT_EXEC_AGENTS": "bot,eve"}


@contextmanager
def serving_bank(it, folder, **settings):
    with served(it.unit, folder, **AGENTS | settings) as api:
        yield api


@asynccontextmanager
async def over_http(api, path="/mcp?wait=5", name="bot", mode="auto", terminate=True, **headers):
    options = {"headers": bearer(name) | headers, "timeout": PATIENCE, "trust_env": False}
    async with (
        httpx2.AsyncClient(**options) as http,
        Client(
            streamable_http_client(api.url + path, http_client=http, terminate_on_close=terminate),
            mode=mode,
        ) as client,
    ):
        yield client


def command(*options, app=TILL):
    return [sys.executable, "-m", "bt_exec", "mcp", app, "--db", "db", *options]


@asynccontextmanager
async def over_stdio(folder, *options, mode="auto", app=TILL):
    """The process leaves its id in the file `pid`."""
    words = ["-c", 'echo $$ > pid; exec "$@"', "sh", *command(*options, app=app)]
    process = StdioServerParameters(command="sh", args=words, cwd=folder, env=environment())
    with (folder / "errors").open("a") as errors:
        async with Client(stdio_client(process, errors), mode=mode) as client:
            yield client


def call(api, tool, arguments=None, *place, **more):
    """On a connection of its own."""

    async def main():
        async with over_http(api, *place, **more) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(main())


def listed(api, *place, **more):
    async def main():
        async with over_http(api, *place, **more) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    return asyncio.run(main())


def text(result):
    return " ".join(part.text for part in result.content)


def status(result):
    return result.meta["bt-exec/call"]["status"]


def books(folder):
    return (folder / "books").read_text().splitlines() if (folder / "books").exists() else []


async def soon(condition):
    await asyncio.to_thread(until, condition)


def left(records):
    """For each call that its caller has left, whether they withdrew it."""
    return [entry.data["withdraws"] for entry in records.ledger(kind="session.call_left")]


def request(id, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def cancel(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


HELLO = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


class Host:
    """Speaks to the command line by line, so that it sees all that reaches stdout."""

    def __init__(self, process):
        self.process = process

    def say(self, *messages):
        self.process.stdin.write("".join(json.dumps(each) + "\n" for each in messages))
        self.process.stdin.flush()

    def ask(self, message):
        self.say(message)
        return json.loads(self.process.stdout.readline())["result"]

    def leave(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


@contextmanager
def hosted(folder, *options, **settings):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (folder / "errors").open("a") as errors,
        forking.Popen(
            command(*options), cwd=folder, env=environment() | settings, stderr=errors, **pipes
        ) as process,
    ):
        try:
            (host := Host(process)).ask(HELLO)
            yield host
        finally:
            process.kill()
