"""Distances along a contour, which is (points, 2)."""

import numpy as np


def arc_lengths(contour: np.ndarray) -> np.ndarray:
    """(points,): how far along the contour each point lies from the first."""
    return np.hypot(*np.diff(contour, axis=0, prepend=contour[:1]).T).cumsum()


def evenly_spaced(contour: np.ndarray, points: int) -> np.ndarray:
    """So many points from one end to the other, equally far apart along it. An empty contour gives NaN."""
    if not len(contour):
        return np.full((points, 2), np.nan)
    known = arc_lengths(contour)
    return np.column_stack([np.interp(np.linspace(0, known[-1], points), known, axis) for axis in contour.T])
