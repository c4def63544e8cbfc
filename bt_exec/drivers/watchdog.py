"""Names the guard, rule, reducer or monitor that blocks a step.

It looks at the stepping thread's stack from a thread of its own, so a step pays nothing for it.
"""

import gc
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from py_trees.behaviour import Behaviour

from bt_exec.drivers.logs import log
from bt_exec.kernel.step import step
from bt_exec.model.errors import brief
from bt_exec.model.partials import underlying
from bt_exec.model.unit import Unit

LOOK_SECONDS = 0.25
LONGEST_FUNCTION_SECONDS = 1
LONGEST_STEP_SECONDS = 5

_MACHINERY = {"bt_exec", "py_trees", "pydantic", *sys.stdlib_module_names}
_LOOKING = threading.Lock()


@contextmanager
def _no_collection() -> Iterator[None]:
    """Python 3.11 may collect garbage while it makes an object of another thread's frame.

    A finalizer can then let that thread return from the frame, and freed memory is read.
    """
    with _LOOKING:
        if is_paused := sys.version_info < (3, 12) and gc.isenabled():
            gc.disable()
        try:
            yield
        finally:
            if is_paused:
                gc.enable()


class Watchdog:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._thread = 0
        self._since: dict[FrameType, float] = {}
        self._closed = threading.Event()
        self.blocked_by: str | None = None
        """What blocks the unit just now, in words."""

    def watch_this_thread(self) -> None:
        is_first, self._thread = not self._thread, threading.get_ident()
        if is_first:
            threading.Thread(target=self._watch, name="bt-exec watchdog", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(LOOK_SECONDS):
            before, self.blocked_by = self.blocked_by, self._look()
            # A handler that raises is no reason to stop watching.
            with suppress(Exception):
                if self.blocked_by and self.blocked_by != before:
                    log.error(
                        "%s blocks the unit '%s': no signal is heard and no reflex answered until "
                        "it returns. Put waiting and I/O in a tool.",
                        self.blocked_by,
                        self._unit.name,
                    )
                elif before and not self.blocked_by:
                    log.warning("%s no longer blocks the unit '%s'", before, self._unit.name)
        self.blocked_by = None

    @_no_collection()
    def _look(self) -> str | None:
        frames, now = _frames_of_the_step(self._thread), time.monotonic()
        self._since = {frame: self._since.get(frame, now) for frame in frames}
        own = next(filter(_is_the_applications, frames), None)
        if own and now - self._since[own] >= LONGEST_FUNCTION_SECONDS:
            return self._in_words(own, frames)
        if frames and now - self._since[frames[0]] >= LONGEST_STEP_SECONDS:
            # Many calls that are each a little slow. The likeliest is the one that is running.
            return self.blocked_by or (self._in_words(own, frames) if own else "a long step")
        return None

    def _in_words(self, frame: FrameType, frames: list[FrameType]) -> str:
        code, unit = frame.f_code, self._unit
        place = f"({code.co_filename}:{code.co_firstlineno})"
        function = f"{code.co_name} {place}"
        declared = [(rule.function, f"the rule '{rule.name}'") for rule in unit.rules.values()]
        declared += [(each.when, f"the reflex '{each.name}'") for each in unit.reflexes.values()]
        declared += [(reducer.function, "the reducer") for reducer in unit.reducers]
        for candidate, title in declared:
            if getattr(underlying(candidate), "__code__", None) is code:
                return f"{title} {place if repr(code.co_name) in title else function}"
        for caller in reversed(frames[: frames.index(frame) + 1]):
            if isinstance(node := caller.f_locals.get("self"), Behaviour):
                return f"the function {function} of the node '{brief(node.name, 80)}'"
        return f"the function {function}"


def _frames_of_the_step(thread: int) -> list[FrameType]:
    """From the step's own inward. There are none if the thread is between steps."""
    frames = []
    if innermost := sys._current_frames().get(thread):
        for frame, _ in traceback.walk_stack(innermost):
            frames.append(frame)
            if frame.f_code is step.__code__:
                return frames[::-1]
    return []


def _is_the_applications(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] not in _MACHINERY
