"""Learns to give contours the weights that their frames would get.

A ridge regression predicts the image from the contours. Only the image's products with the key frames matter to the
weights, so those are what it is fitted to, and a live frame never meets a pixel.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rtinv.basis.drive import Drive, Tracker, features, joined
from rtinv.basis.schematic import most_distinct
from rtinv.units import FRAME_RATE
from rtinv_synth.contours import Contours, complete
from rtinv_synth.footage import Footage
from rtinv_synth.reconstruction import Reduced, mean_frame_errors

FEWEST_FRAMES = 50
_ANCHORS, _ANCHOR_CANDIDATES = 512, 5000
_RIDGES = (0.03, 0.3, 1, 3, 30)  # in units of a feature's mean sum of squares
_FOLDS = 6


class Gain(NamedTuple):
    """Squared errors of three ways to show the same held-out frames."""

    mean_frame: float
    image_driven: float
    live: float

    @property
    def recovered(self) -> float:
        """The percentage of the image-driven weights' gain over the mean frame that the live weights have too."""
        possible = self.mean_frame - self.image_driven
        return 100 * (self.mean_frame - self.live) / possible if possible > 0 else 0.0

    @classmethod
    def total(cls, gains: list["Gain"]) -> "Gain":
        return cls(*np.sum(gains, axis=0).tolist())


class Learner:
    """Of the frames that have contours and are not key frames, whose own weights are too good to be typical."""

    def __init__(self, footage: Footage, contours: Contours, key_frames: np.ndarray, model: str = "") -> None:
        usable = complete(contours)
        usable[key_frames] = False
        self.frames, self._footage, self._model = np.flatnonzero(usable), footage, model
        self.folds = _folds(footage, self.frames)
        self._parts = {name: points.shape[1] for name, points in contours.items()}
        self._contours = joined(contours, self._parts)[usable]
        self._reduced = Reduced.of(footage.frames, footage.frames[key_frames]).within(usable)

        candidates = np.random.default_rng(0).choice(self._contours.reshape(-1, 2), _ANCHOR_CANDIDATES)
        self._anchors = candidates[most_distinct(candidates, _ANCHORS)]
        self._features = features(self._contours, self._anchors)
        # With weights that sum to 1, the key frames' mean can be taken out of the problem.
        centring = np.eye(len(key_frames)) - 1 / len(key_frames)
        self._gram = centring @ self._reduced.gram @ centring
        self._targets = (self._reduced.targets - self._reduced.gram.mean(axis=0)) @ centring

    def drive(self, taught: np.ndarray | None = None) -> Drive:
        """Fitted to all frames, or to those marked, with the ridge that best predicts each of their folds."""
        taught = np.ones(len(self.frames), bool) if taught is None else taught
        errors = np.zeros(len(_RIDGES))
        for fold in np.unique(self.folds[taught]):
            tested = taught & (self.folds == fold)
            errors += [self._error(drive, tested) for drive in self._drives(taught & ~tested)]
        return self._drives(taught)[errors.argmin()]

    def gain(self, held_out: np.ndarray) -> Gain:
        """On the marked frames, of a drive and a mean frame from the others."""
        images, reduced = self._footage.frames, self._reduced.within(held_out)
        return Gain(
            mean_frame_errors(images[self.frames[held_out]], images[self.frames[~held_out]].mean(axis=0)).sum(),
            reduced.errors(reduced.weights()).sum(),
            self._error(self.drive(~held_out), held_out),
        )

    def held_out_gain(self) -> Gain:
        return Gain.total([self.gain(self.folds == fold) for fold in np.unique(self.folds)])

    def _error(self, drive: Drive, frames: np.ndarray) -> float:
        weights = Tracker(drive, self._footage.movies[0].fps or FRAME_RATE).of_features(self._features[frames])
        return self._reduced.within(frames).errors(weights.astype(float)).sum()

    def _drives(self, taught: np.ndarray) -> list[Drive]:
        """One for each ridge."""
        rows, targets, centre = self._features[taught], self._targets[taught], self._contours[taught].mean(axis=0)
        mean = rows.mean(axis=0)
        rows -= mean
        products, wanted = rows.T @ rows, rows.T @ targets
        unit = (products.diagonal().mean() + 1e-9) * np.eye(len(products))
        each = (cho_solve(cho_factor(products + ridge * unit), wanted) for ridge in _RIDGES)
        drive = partial(Drive, self._parts, self._model, centre, self._anchors)
        return [drive(slopes, targets.mean(axis=0) - mean @ slopes, self._gram) for slopes in each]


def _folds(footage: Footage, frames: np.ndarray) -> np.ndarray:
    """Whole movies where there are enough, or else long stretches, since neighbouring frames are alike."""
    _, movies = np.unique(np.searchsorted([s.stop for s in footage.stretches], frames, "right"), return_inverse=True)
    return movies % _FOLDS if movies[-1] >= 2 else np.arange(len(frames)) * _FOLDS // len(frames)
