"""Real child processes, without the half second that each would spend on imports.

One process imports bt_exec, and is forked for each `python -m MODULE`. The fork has its own folder,
environment and streams, and exits as any Python does. It has loaded no application and no extra.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

ROOT = Path(__file__).parents[1]
_PRELOADED = "app run runs explain simulate check verify answers recovery"
_MOST_BYTES = 2**20
_one_at_a_time = threading.Lock()


def run(module, words, *, cwd, env, input, timeout):
    """As `subprocess.run` with captured output, but Python's own settings in `env` are not read."""
    request = {"argv": [module, *words], "cwd": str(cwd), "env": env, "timeout": timeout}
    theirs, ours = os.pipe()
    with _one_at_a_time, TemporaryFile() as stdout, TemporaryFile() as stderr:
        line = _line_to_the_parent()
        streams = [theirs, stdout.fileno(), stderr.fileno()]
        socket.send_fds(line, [json.dumps(request).encode() + b"\n"], streams)
        os.close(theirs)
        with suppress(BrokenPipeError), open(ours, "wb") as stdin:
            stdin.write(input)
        code = int(line.recv(16))
        stdout.seek(0), stderr.seek(0)
        if code == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(request["argv"], timeout, stdout.read(), stderr.read())
        return subprocess.CompletedProcess(request["argv"], code, stdout.read(), stderr.read())


@cache
def _line_to_the_parent():
    ours, theirs = socket.socketpair()
    with theirs:
        parent = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(parent.communicate)
    atexit.register(ours.close)
    return ours


def _fork_for_each_request(line):
    """Returns only in a fork, with what it is to do."""
    while True:
        text, streams, _, _ = socket.recv_fds(line, _MOST_BYTES, 3)
        if not text:
            sys.exit()
        while not text.endswith(b"\n"):
            text += line.recv(_MOST_BYTES)
        if not (child := os.fork()):
            line.close()
            return json.loads(text), streams
        for stream in streams:
            os.close(stream)
        line.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _become(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path.insert(0, os.getcwd())
    sys.argv = request["argv"]
    # Tests rewrite a module within a second, which a cached copy would hide.
    sys.dont_write_bytecode = True
    signal.alarm(request["timeout"])
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    package = import_module("bt_exec")
    for name in package.__all__:
        getattr(package, name)
    for name in _PRELOADED.split():
        import_module(f"bt_exec.cli.{name}")
    gc.freeze()
    _become(*_fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))
