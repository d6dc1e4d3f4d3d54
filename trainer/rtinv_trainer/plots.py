"""What the import's preview and the evaluation's report both draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

MEASURED, PREDICTED, FIXED = "#1f5fa8", "#d1495b", "#555555"


def midsagittal(axes: Axes, anatomy: Mapping[str, ArrayLike]) -> None:
    """Set the axes to true proportions in mm, with the fixed outlines on them."""
    for outline in anatomy.values():
        axes.plot(*np.transpose(outline), color=FIXED)
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="mm, towards the lips →", ylabel="mm, up →")


def draw_part(axes: Axes, points: np.ndarray, **style: Any) -> None:
    """One frame's (points, 2). Sensors get a dot each."""
    axes.plot(*points.T, marker="o" if len(points) < 10 else "", markersize=4, **style)


def verbatim(text: str) -> str:
    """Matplotlib takes what is between dollar signs for a formula."""
    return text.replace("$", r"\$")
