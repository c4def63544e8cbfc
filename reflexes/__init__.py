"""Reusable reflexes, written on the public API only.

Each is a function that declares its parts on a unit under a name, so a unit can have several of
one kind. Those that remember something keep it in the world, which inherits the table for it:

    class Plant(reflexes.Alarms, reflexes.Heartbeats):
        ...
"""

from reflexes.alarm import Alarm, Alarms
from reflexes.capital import capital_limit
from reflexes.credential import revoke_credential
from reflexes.failover import Circuit, Circuits, circuit_breaker
from reflexes.heartbeat import Heartbeats, watchdog
from reflexes.restricted import RestrictedPath, restricted_path
from reflexes.stop import emergency_stop
from reflexes.webhook import notifier

__all__ = [
    "Alarm",
    "Alarms",
    "Circuit",
    "Circuits",
    "Heartbeats",
    "RestrictedPath",
    "capital_limit",
    "circuit_breaker",
    "emergency_stop",
    "notifier",
    "restricted_path",
    "revoke_credential",
    "watchdog",
]
