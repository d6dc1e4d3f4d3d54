"""Makes one movie look like another of the same speaker: exports differ in tone, and the head settles between takes."""

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.optimize import least_squares

from rtinv_synth.registration import turn_by

_SHARES = np.linspace(0, 1, 4097)
# Smaller differences are left alone, since the postures in a movie could cause them.
_SAME_TONES = 0.05  # the mean distance between the histograms' quantiles, relative to their spread
_SAME_PLACE_PIXELS = 0.4


class Conformer:
    """A function of one frame, made from a sample of its movie's frames and one of the other's."""

    def __init__(self, sample: np.ndarray, reference: np.ndarray, *, steady: bool = True) -> None:
        shown = reference.any(axis=0)
        self._tones = _tones(sample[:, shown], reference[:, shown]) if shown.any() else None
        self._move = None
        if steady and shown.any():
            self._move = _move(np.mean([self(frame) for frame in sample], axis=0) * shown, reference)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        if self._tones is not None:
            frame = np.interp(frame, *self._tones).astype(np.float32)
        if self._move is not None:
            frame = np.maximum(ndimage.affine_transform(frame, self._move, mode="nearest"), 0)
        return frame


def _tones(pixels: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Grey levels, and what they become by histogram matching."""
    own, wanted = (np.sort(p, axis=None)[(_SHARES * (p.size - 1)).astype(int)] for p in (pixels, reference))
    if np.abs(own - wanted).mean() <= _SAME_TONES * wanted.std():
        return None
    levels, ties = np.unique(own, return_inverse=True)
    return levels, np.bincount(ties, wanted) / np.bincount(ties)


def _move(mean: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
    """The shift and nod that best match what is still in the reference, as a transform of pixels."""
    middle = np.array(mean.shape) / 2

    def rigid(move: np.ndarray) -> np.ndarray:
        turn = turn_by(2 * move[2] / middle.mean())  # so that the nod too is in pixels, at the face
        return from_matvec(turn, middle - turn @ middle + move[:2])

    blur = len(mean) / 80
    ours, theirs = (ndimage.gaussian_filter(image, blur, output=float) for image in (mean, reference.mean(axis=0)))
    restlessness = ndimage.gaussian_filter(reference.var(axis=0), blur)
    tolerance = np.sqrt(restlessness.mean()) or 1.0
    trust = tolerance / (tolerance**2 + restlessness)

    def differences(move: np.ndarray) -> np.ndarray:
        return (trust * (ndimage.affine_transform(ours, rigid(move), order=1, mode="nearest") - theirs)).ravel()

    move = least_squares(differences, np.zeros(3), loss="soft_l1", f_scale=0.3, ftol=1e-3, max_nfev=20).x
    return rigid(move) if np.linalg.norm(move) > _SAME_PLACE_PIXELS else None
