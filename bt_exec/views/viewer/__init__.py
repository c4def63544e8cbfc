"""The replay viewer: a run's tree, steps and world in one page.

the ledger -> steps, tracks -> page, with viewer.js and viewer.css
"""

from bt_exec.views.viewer.page import SCRIPT, STYLESHEET, Viewer, replay

__all__ = ["SCRIPT", "STYLESHEET", "Viewer", "replay"]
