"""The replay viewer: a run's tree, steps and world in one page.

the ledger -> steps, tracks -> page, with viewer.js and viewer.css
"""

from bt_exec.views.viewer.page import POLICY, SCRIPT, STYLESHEET, Viewer, replay

__all__ = ["POLICY", "SCRIPT", "STYLESHEET", "Viewer", "replay"]
