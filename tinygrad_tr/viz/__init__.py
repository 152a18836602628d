"""Pictures of graphs, networks and descent, and pages that step through backpropagation."""

from .graphs import graph
from .networks import network
from .pages import Page, walkthrough
from .picture import Picture
from .plots import contour, descent, loss_curves, step_sizes
from .surface import bowl

__all__ = [
    "Page",
    "Picture",
    "bowl",
    "contour",
    "descent",
    "graph",
    "loss_curves",
    "network",
    "step_sizes",
    "walkthrough",
]
