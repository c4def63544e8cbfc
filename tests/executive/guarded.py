"""A unit whose alarm closes the scope of its one call. Its reducer is not marked protective."""

from pathlib import Path

from bt_exec.drivers.inputs import received
from tests.executive.parts import Job, new_unit, one_call


def guarded(pay, name="jobs"):
    unit = one_call(pay, unit=new_unit(name), scope="payments")
    unit.reflex("alarm", when=lambda site: site.alarm, closes="payments")
    return unit


def jobs(count):
    return [Job(name=str(n)) for n in range(count)]


def write_signals(path, signals):
    lines = (received(signal, str, f"e{n}").text for n, signal in enumerate(signals))
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def pay(name: str) -> None:
    Path(f"paid-{name}").touch()


unit = guarded(pay)
