"""What turns contours into weights, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rtinv.basis.nnls import Solver
from rtinv.compiled import entry_kernel, fmin
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.units import FRAME_RATE

_FURTHEST_MM = 10.0  # between a model's mean contours and a tracker's, RMS; beyond it their axes must differ
_SUM_STIFFNESS = 1000.0  # in units of the spread between volumes; it holds the weights' sum at 1
_INERTIA_S = 3e-3  # the lag between volumes that far apart; look-alikes trade weight more slowly, and so do not flicker


@dataclass(frozen=True)
class Drive:
    """A linear map from a frame's `features` to the targets of a least-squares problem over the volumes."""

    parts: dict[str, int]  # the points of each part that it reads
    model: str  # the identity of the model whose contours it learnt from; empty for a tracker's
    centre: np.ndarray  # (points, 2), the mean contours
    anchors: np.ndarray  # (anchors, 2)
    slopes: np.ndarray  # (features, volumes)
    intercepts: np.ndarray  # (volumes,)
    gram: np.ndarray  # (volumes, volumes), of the volumes less their mean

    def __post_init__(self) -> None:
        points, anchors, count = sum(self.parts.values()), len(self.anchors), len(self.gram)
        shapes: dict[str, tuple[int, ...]] = {
            "centre": (points, 2),
            "anchors": (anchors, 2),
            "slopes": (anchors or 2 * points, count),
        }
        shapes |= {"intercepts": (count,), "gram": (count, count)}
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape or not np.isfinite(getattr(self, name)).all():
                raise RtinvError(f"its {name} must be {shape} finite numbers")

    def check_suits(self, model: Model) -> None:
        if self.model and self.model != model.identity:
            raise RtinvError(
                f"it was fitted with the model {self.model}, not {model.identity}; use that one, or fit it again"
            )
        if not self.parts.items() <= model.description.parts.items():
            needs, has = (_listed(parts) for parts in (self.parts, model.description.parts))
            raise RtinvError(f"it reads {needs}, but the model gives {has}; use a model trained on its contours")
        mean = {name: model.tensors["contour_mean"][None, points] for name, points in model.layout.parts.items()}
        apart_mm = np.sqrt(np.mean(np.square(joined(mean, self.parts) - self.centre)))
        if not self.model and apart_mm > _FURTHEST_MM:
            raise RtinvError(f"its contours lie {apart_mm:.0f} mm from the model's; use a model trained on them")


class Tracker:
    """One stream's weights: call it with each run of frames in turn, for (n, volumes) float32 that sum to 1."""

    def __init__(self, drive: Drive, frame_rate: float = FRAME_RATE) -> None:
        spread = np.trace(drive.gram) / len(drive.gram) or 1.0
        self._drive, self._intercepts = drive, drive.intercepts + _SUM_STIFFNESS * spread
        self._solver = Solver(drive.gram + _SUM_STIFFNESS * spread, _INERTIA_S * frame_rate * spread)
        self.of_features(features(drive.centre[None], drive.anchors))  # it starts at the mean posture

    def __call__(self, frames: Frames) -> np.ndarray:
        return self.of_contours(frames.parts)

    def of_contours(self, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.of_features(features(joined(parts, self._drive.parts), self._drive.anchors))

    def of_features(self, rows: np.ndarray) -> np.ndarray:
        return self._solver.solve(rows @ self._drive.slopes + self._intercepts).astype(np.float32)


def joined(parts: Mapping[str, np.ndarray], wanted: Mapping[str, int]) -> np.ndarray:
    """(n, points, 2): the wanted parts, end to end."""
    if any(name not in parts or parts[name].shape[1:] != (points, 2) for name, points in wanted.items()):
        raise RtinvError(f"the basis reads {_listed(wanted)}, which these frames lack")
    return np.concatenate([parts[name] for name in wanted], axis=1, dtype=np.float64)


def features(contours: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """For (n, points, 2), each anchor's distance to the nearest point; or with no anchors, the coordinates.

    Like an image, and unlike coordinates, distances do not change when a tracker's points slide along an outline.
    """
    if not len(anchors):
        return contours.reshape(len(contours), 2 * contours.shape[1])
    distances = np.empty((len(contours), len(anchors)))
    _nearest(np.ascontiguousarray(contours.mT, np.float32), np.ascontiguousarray(anchors, np.float32), distances)
    return np.where(np.isfinite(contours).all(axis=(1, 2))[:, None], distances, np.nan)


@entry_kernel
def _nearest(contours: np.ndarray, anchors: np.ndarray, distances: np.ndarray) -> None:
    for frame in range(len(contours)):
        x, y = contours[frame, 0], contours[frame, 1]
        for i in range(len(anchors)):
            least = np.float32(1e30)
            for point in range(len(x)):
                least = fmin(least, (x[point] - anchors[i, 0]) ** 2 + (y[point] - anchors[i, 1]) ** 2)
            distances[frame, i] = np.sqrt(least)


def _listed(parts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({points} points)" for name, points in parts.items())
