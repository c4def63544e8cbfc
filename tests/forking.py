"""Real child processes, without the half second that each would spend on imports.

One process imports bt_exec, and is forked for each `python -m MODULE`. The fork has its own folder,
environment and streams, takes signals, and exits as any Python does. It has loaded no application
and no extra.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

_SETTINGS = {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONIOENCODING": "utf-8"}
_PRELOADED = "app run runs explain simulate check verify operating"
_PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
_MOST_BYTES = 2**20
_one_at_a_time = threading.Lock()


class Popen(subprocess.Popen):
    """Starts anything else in the usual way, as it does if `env` changes a setting of Python's."""

    _news = None

    def _execute_child(self, args, *given):
        cwd, env, pipes = given[4], given[5] or dict(os.environ), given[9:15]
        own_settings = {item for item in env.items() if item[0].startswith("PYTHON")}
        is_usual = own_settings <= {*_SETTINGS.items(), *os.environ.items()}
        if not (is_usual and args[:2] == [sys.executable, "-m"]):
            return super()._execute_child(args, *given)
        request = {"argv": args[2:], "cwd": os.path.abspath(cwd or "."), "env": env}
        streams = [n if fd == -1 else fd for n, fd in enumerate([pipes[0], pipes[3], pipes[5]])]
        self._news, theirs = os.pipe()
        with _one_at_a_time:
            text = json.dumps(request, default=str).encode() + b"\n"
            socket.send_fds(_line_to_the_parent(), [text], [*streams, theirs])
            os.close(theirs)
            self.pid = _read_number(self._news)
        self._close_pipe_fds(*pipes)
        return None

    def poll(self):
        return super().poll() if self._news is None else self._ended_within(0)

    def wait(self, timeout=None):
        if self._news is None:
            return super().wait(timeout)
        if self._ended_within(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def _ended_within(self, seconds):
        if self.returncode is None and select.select([self._news], [], [], seconds)[0]:
            with self._waitpid_lock:
                if self.returncode is None:
                    self.returncode = _read_number(self._news)
                    os.close(self._news)
        return self.returncode


def run(command, *, input=None, timeout, **options):
    """As `subprocess.run` with `capture_output`."""
    with Popen(command, **_PIPES | options) as child:
        try:
            output = child.communicate(input, timeout)
        finally:
            child.kill()
    return subprocess.CompletedProcess(command, child.returncode, *output)


def _read_number(pipe):
    return int(os.read(pipe, 10))


def _write_number(pipe, number):
    os.write(pipe, b"%10d" % number)


@cache
def _line_to_the_parent():
    ours, theirs = socket.socketpair()
    with theirs:
        parent = Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=os.environ | _SETTINGS,
            # A fork keeps these streams' objects, which must not believe that they can seek.
            **_PIPES,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(parent.communicate)
    atexit.register(ours.close)
    return ours


def _fork_for_each_request(line):
    """Returns only in a fork. A watcher between the two tells of its id, and then of its exit."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        text, descriptors, _, _ = socket.recv_fds(line, _MOST_BYTES, 4)
        if not text:
            sys.exit()
        while not text.endswith(b"\n"):
            text += line.recv(_MOST_BYTES)
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    line.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, news = descriptors
    if not (child := os.fork()):
        os.close(news)
        return json.loads(text), streams
    for stream in streams:
        os.close(stream)
    _write_number(news, child)
    _write_number(news, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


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
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    package = import_module("bt_exec")
    for name in package.__all__:
        getattr(package, name)
    for name in _PRELOADED.split():
        import_module(f"bt_exec.cli.{name}")
    gc.freeze()
    _become(*_fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))
