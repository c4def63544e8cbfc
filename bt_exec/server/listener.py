"""Serves the application on a thread of its own, so that the command keeps Ctrl-C and SIGTERM."""

import socket
import threading
from typing import Self

import uvicorn

from bt_exec.model.errors import Error
from bt_exec.server.app import create_app
from bt_exec.server.service import Service

DRAIN_SECONDS = 10
# Longer than most clients keep an idle connection, so that they do not race its closing.
KEEP_ALIVE_SECONDS = 75


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise Error(
            f"cannot listen on {host}:{port}: {cause}. Give another --port or --host."
        ) from None
    # Or a body waits for the acknowledgement of its headers. Connections inherit it.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Those who wait get an answer. If they were cut off, that would pass for their cancel.
        self._service.poller.stop()
        await super().shutdown(sockets)


class Listener:
    """Serves for the length of a `with` block, then answers the requests in hand."""

    def __init__(self, service: Service, listening: socket.socket) -> None:
        host, port = listening.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._service = service
        config = uvicorn.Config(
            create_app(service),
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        self._server = _Server(config, service)
        self._thread = threading.Thread(
            target=self._server.run, args=([listening],), name="bt-exec http", daemon=True
        )

    @property
    def is_up(self) -> bool:
        return self._thread.is_alive()

    def __enter__(self) -> Self:
        self._thread.start()
        while not self._server.started:
            self._thread.join(0.005)
            if not self.is_up:
                raise Error("the HTTP server did not start")
        return self

    def __exit__(self, *exception: object) -> None:
        self._service.is_closing = self._server.should_exit = True
        self._thread.join()
