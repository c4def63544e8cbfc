"""Runs Graphviz: the system's `dot`, or else the one in pygraphviz's wheel."""

import shutil
import subprocess
import threading
from typing import Literal

from bt_exec.model.errors import Error, brief, needs_extra

Format = Literal["svg", "png", "plain"]
LONGEST_SECONDS = 120

# Graphviz as a library keeps its state in globals.
_ONE_AT_A_TIME = threading.Lock()


def render(source: str, format: Format, dpi: float = 72) -> bytes:
    source = source.replace("{", f"{{\n\tdpi={dpi:.1f}", 1) if format == "png" else source
    program = shutil.which("dot")
    return _by_program(program, source, format) if program else _by_library(source, format)


def _by_program(program: str, source: str, format: Format) -> bytes:
    command = [program, f"-T{format}"]
    try:
        done = subprocess.run(
            command, input=source.encode(), capture_output=True, timeout=LONGEST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Error(f"Graphviz took over {LONGEST_SECONDS} s. Fold the tree.") from None
    if done.returncode or not done.stdout:
        complaint = brief(done.stderr.decode(errors="replace").strip())
        raise Error(f"{program} failed: {complaint}. Check that Graphviz is installed whole.")
    return done.stdout


def _by_library(source: str, format: Format) -> bytes:
    with needs_extra("draw"):
        import pygraphviz

    with _ONE_AT_A_TIME:
        graph = pygraphviz.AGraph(string=source)
        # The source names its own layout, which Graphviz prefers to any that is asked for.
        graph.has_layout = True
        try:
            return bytes(graph.draw(format=format))
        except ValueError as error:
            raise Error(f"pygraphviz failed: {error}") from None
