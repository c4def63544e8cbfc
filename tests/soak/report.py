"""A failed day in words."""

import re

from tests.soak.day import theme_of
from tests.soak.driver import START
from tests.soak.spec import SECOND

_NOISE = {"step.ended", "driver.advanced", "signal.accepted", "definition.adopted"}
_NOISE |= {"runs.listed", "switches.listed"}
_SAID_ELSEWHERE = {"true_time", "landed", "lost"}


def failure(seed, violations):
    lines = [f"seed {seed} fails. To see its day: python -m tests.soak --replay {seed}"]
    for law, check, detail, event in violations:
        lines += [f"  law {law}, {check}: {detail}", *([f"    at {_line(event)}"] if event else [])]
    return "\n".join(lines)


def story(day, run=None):
    """The unit and its history: all of it, or what bears on one run."""
    spec, history = day.spec, day.driver.history
    keys = {None} | {event.data.get("key") for event in history if event.run == run}
    lines = [f"a day about {theme_of(day.seed)}, {type(day.driver).__name__}"]
    lines += spec.outline()
    for event in history:
        about = event.run or event.data.get("run")
        is_others = about not in (None, run) or event.data.get("key") not in keys
        if event.kind not in _NOISE and not (run and is_others):
            lines.append(_line(event))
    return "\n".join(lines)


def _line(event):
    shown = {name: value for name, value in event.data.items() if name not in _SAID_ELSEWHERE}
    data = " ".join(f"{name}={str(value)[:1000]}" for name, value in shown.items())
    line = f"{event.seq or '':>5} {(event.time - START) / SECOND:7.2f} {event.run or '':4}"
    return re.sub(r"\b([0-9a-f]{6})[0-9a-f]{26}\b", r"\1", f"{line} {event.kind} {data}")
