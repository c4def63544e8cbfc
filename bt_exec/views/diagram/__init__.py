"""Diagrams of trees, units and runs.

the kernel's rows -> boxes -> folding -> (columns) -> placement -> dot -> rendering -> svg, PNG
                                      -> mermaid, terminal
"""

from bt_exec.views.diagram.drawing import draw
from bt_exec.views.diagram.history import RunHistory
from bt_exec.views.diagram.model import Box, Family, Figure, Layer, Status, id_of
from bt_exec.views.diagram.picture import Diagram, Picture, inline_svg
from bt_exec.views.diagram.svg import STYLESHEET

__all__ = [
    "STYLESHEET",
    "Box",
    "Diagram",
    "Family",
    "Figure",
    "Layer",
    "Picture",
    "RunHistory",
    "Status",
    "draw",
    "id_of",
    "inline_svg",
]
