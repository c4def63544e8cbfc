"""An application for the command line and the server."""

import bt_exec as bt
from tests.people.rig import Desk

_desk = Desk()
_terms = {"people": 2, "edits": ["amount", "to"], "reason": "Large payments need two of finance"}
unit = _desk.define(_desk.paying(bt.Approval("finance", **_terms)))
