"""Which old entries tell of a switch or a reflex that still stands, by the state."""

from bt_exec.drivers.sweeping.rows import Data, Row
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import ReflexRecord, SwitchRecord, decode
from bt_exec.kernel.state.view import View


def is_of_a_standing_switch(view: View, row: Row, data: Data) -> bool:
    rows = (text for owner in ("", row.run or "") for _, text in view.scan(keys.switches(owner)))
    return any(
        switch.is_engaged and switch.name == data.get("switch") and switch.engaged_at <= row.instant
        for switch in (decode(SwitchRecord, text) for text in rows)
    )


def is_of_a_standing_onset(view: View, row: Row, name: object) -> bool:
    """The failure that makes a reflex fire is the entry before its onset."""
    reflex = read(view, ReflexRecord, keys.reflex(str(name)))
    return reflex is not None and reflex.holds and row.seq >= reflex.fired_at - 1
