"""Whose run it is: the source that started it, or the caller whose session it is."""

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import SignalRecord
from bt_exec.model.gateway import session_key
from bt_exec.model.signal import KERNEL
from bt_exec.query.records import Records


def source_of(records: Records, run_id: str) -> str | None:
    """That of the signal that started it. None if the unit started it itself."""
    with records._snapshot() as view:
        signal = read(view, SignalRecord, keys.run_input(run_id))
    return signal.source if signal and signal.source != KERNEL else None


def latest_session(records: Records, gateway: str, caller: str, name: str) -> str | None:
    """The id of its run, which may have ended."""
    with records._snapshot() as view:
        return view.get(keys.run_with_key(gateway, session_key(caller, name)))
