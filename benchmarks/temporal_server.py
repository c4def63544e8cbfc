"""Temporal's development server on a free port of loopback, for benchmarks and tests."""

import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.model.errors import StoreError

PATIENCE = 120
TRIES = 3


class DevServer:
    """With `durable`, its data is in a file in `folder`, and survives `kill`."""

    def __init__(self, folder: Path, *words: str, durable: bool = False) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address, self._log = f"127.0.0.1:{port}", folder / "temporal.log"
        self._command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        self._command += ["--port", str(port), *words]
        if durable:
            self._command += ["--db-filename", str(folder / "temporal.db")]
            self._command += ["--sqlite-pragma", "journal_mode=WAL"]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def start(self) -> None:
        # It picks its other ports before it binds them, and dies if one is taken in between.
        if not any(self._started() for _ in range(TRIES)):
            raise RuntimeError(f"Temporal did not start:\n{self._log.read_text()}")

    def _started(self) -> bool:
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        give_up = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < give_up:
            with suppress(StoreError), Connection(self.address) as connection:
                connection.units()
                return True
            time.sleep(0.1)
        self.kill()
        return False

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
