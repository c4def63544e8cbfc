"""What the unit hears about the service's primary site, and what it knows."""

from typing import Literal

import bt_exec as bt
from reflexes import Circuits

Site = Literal["primary", "standby"]
Remedy = Literal["restart", "roll back", "leave it"]


class CheckPassed(bt.Signal, type="check.passed", source="monitoring"):
    pass


class CheckFailed(bt.Signal, type="check.failed", source="monitoring"):
    symptom: str


class Service(Circuits):
    serving: Site = "primary"


unit = bt.Unit("incident-response", world=Service, roles={"on-call": ["olga"]})
