"""From a reader's track to evenly spaced points at 100 Hz, with what cannot be trusted masked."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from rtinv.geometry import evenly_spaced
from rtinv.units import FRAME_RATE

CONTOUR_POINTS = 50
_TURN_MM_PER_S = 200  # how fast an articulator may leave the median of its neighbours
_FARTHEST_MM = 45  # from its own median place
_NEIGHBOURS = 5
_SLACK_S = 1e-4  # for times that were rounded


class Cleaned(NamedTuple):
    """Each for n frames."""

    points: np.ndarray  # (n, points, 2), NaN where masked
    filled: np.ndarray  # interpolated across a short gap
    gap: np.ndarray  # masked, for want of samples
    outlier: np.ndarray  # masked, for a sample that cannot be right


def respaced(contours: np.ndarray) -> np.ndarray:
    """(n, any, 2) to (n, CONTOUR_POINTS, 2), evenly spaced. NaN points are left out; a frame needs two."""
    found = (contour[np.isfinite(contour).all(1)] for contour in contours)
    return np.array([evenly_spaced(points if len(points) > 1 else points[:0], CONTOUR_POINTS) for points in found])


def root_first(contour: np.ndarray) -> np.ndarray:
    return contour if contour[0, 0] <= contour[-1, 0] else contour[::-1]


def running_like(example: np.ndarray, contours: np.ndarray) -> np.ndarray:
    """The contours, with any that runs against the example turned round."""
    along, centred = example - example.mean(0), contours - contours.mean(1, keepdims=True)
    against = (centred[:, ::-1] * along).sum((1, 2)) > (centred * along).sum((1, 2))
    return np.where(against[:, None, None], contours[:, ::-1], contours)


def cleaned(times: np.ndarray, points: np.ndarray, frames: int, longest_gap_s: float, outlier_mm: float) -> Cleaned:
    """One sensor or one contour, (samples, points, 2) at these rising times, on the audio's frames."""
    period = np.median(np.diff(times))
    present = np.isfinite(points).all((1, 2))
    times, points, clock = times[present], points[present], np.arange(frames) / FRAME_RATE
    before = np.clip(np.searchsorted(times, clock + _SLACK_S) - 1, 0, None)
    after = np.clip(np.searchsorted(times, clock - _SLACK_S), None, len(times) - 1)

    missing_s = times[after] - times[before] - period
    beyond = (clock < times[0] - period / 2 - _SLACK_S) | (clock > times[-1] + period / 2 + _SLACK_S)
    filled = missing_s > period / 2
    gap = beyond | (filled & (missing_s > longest_gap_s + _SLACK_S))
    wild = _outliers(points, outlier_mm + _TURN_MM_PER_S * period)
    outlier = ~gap & (wild[before] | wild[after])

    coordinates = points.reshape(len(points), -1).T
    values = np.column_stack([np.interp(clock, times, each) for each in coordinates]).reshape(frames, -1, 2)
    values[gap | outlier] = np.nan
    return Cleaned(values, filled & ~gap & ~outlier, gap, outlier)


def _outliers(points: np.ndarray, limit_mm: float) -> np.ndarray:
    def distance(other: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(points - other).sum(2).mean(1))

    nearby = median_filter(points, _NEIGHBOURS, mode="mirror", axes=0)
    return (distance(nearby) > limit_mm) | (distance(np.median(points, axis=0)) > max(_FARTHEST_MM, limit_mm))
