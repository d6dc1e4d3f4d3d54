"""What turns contours into weights, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rtinv.basis.nnls import Solver
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.model import Model

_FURTHEST_MM = 10.0  # between a model's mean contours and a tracker's, RMS; beyond it their axes must differ
_SUM_STIFFNESS = 1000.0  # in units of the spread between volumes; it holds the weights' sum at 1
_INERTIA = 0.02  # in the same units: look-alike volumes trade weight slowly, and distinct ones at once


@dataclass(frozen=True)
class Drive:
    """A linear map from a frame's contours to the targets of a least-squares problem with one column a volume."""

    parts: dict[str, int]  # the points of each part that it reads
    model: str  # the identity of the model whose contours it learnt from; empty for a tracker's
    centre: np.ndarray  # (2 · points,) the mean contours
    slopes: np.ndarray  # (2 · points, volumes)
    intercepts: np.ndarray  # (volumes,)
    gram: np.ndarray  # (volumes, volumes), of the volumes less their mean

    def __post_init__(self) -> None:
        values, count = 2 * sum(self.parts.values()), len(self.gram)
        shapes = {"centre": (values,), "slopes": (values, count), "intercepts": (count,), "gram": (count, count)}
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
        apart_mm = np.sqrt(np.mean(np.square(coordinates(mean, self.parts) - self.centre)))
        if not self.model and apart_mm > _FURTHEST_MM:
            raise RtinvError(f"its contours lie {apart_mm:.0f} mm from the model's; use a model trained on them")


class Tracker:
    """One stream's weights: call it with each run of frames in turn, for (n, volumes) float32 that sum to 1."""

    def __init__(self, drive: Drive) -> None:
        spread = np.trace(drive.gram) / len(drive.gram) or 1.0
        self._parts, self._slopes = drive.parts, drive.slopes
        self._intercepts = drive.intercepts - drive.centre @ drive.slopes + _SUM_STIFFNESS * spread
        self._solver = Solver(drive.gram + _SUM_STIFFNESS * spread, _INERTIA * spread)
        self._solver.solve((drive.intercepts + _SUM_STIFFNESS * spread)[None])  # it starts at the mean posture

    def __call__(self, frames: Frames) -> np.ndarray:
        return self.follow(frames.parts)

    def follow(self, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        """The same for bare contours, each part (n, points, 2)."""
        return self._solver.solve(coordinates(parts, self._parts) @ self._slopes + self._intercepts).astype(np.float32)


def coordinates(parts: Mapping[str, np.ndarray], wanted: Mapping[str, int]) -> np.ndarray:
    """(n, 2 · points): the wanted parts, side by side."""
    if any(name not in parts or parts[name].shape[1:] != (points, 2) for name, points in wanted.items()):
        raise RtinvError(f"the basis reads {_listed(wanted)}, which these frames lack")
    joined = np.concatenate([parts[name] for name in wanted], axis=1, dtype=np.float64)
    return joined.reshape(len(joined), 2 * joined.shape[1])


def _listed(parts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({points} points)" for name, points in parts.items())
