"""Compares volumes and frames by their contours."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from rtinv.errors import RtinvError
from rtinv.geometry import evenly_spaced
from rtinv_synth.contours import Contours, complete
from rtinv_synth.pairing import centred, spread, tanimoto

_POINTS = 50
_GAPS = {"lip_aperture": ("upper_lip", "lower_lip"), "tongue_velum_distance": ("tongue", "velum")}


def contour_similarities(volumes: Contours, frames: Contours) -> np.ndarray:
    """(volumes, n) Tanimoto similarities of the parts that both have; NaN for a frame that lacks one."""
    shared = [name for name in volumes if name in frames]
    if not shared:
        raise RtinvError(f"the volumes' contours ({', '.join(volumes)}) share no part with the movie's")
    if not complete(volumes).all():
        raise RtinvError(f"volume {complete(volumes).argmin()}, counting from 0, lacks a contour")
    known = complete(frames)
    similarities = np.full((len(complete(volumes)), len(known)), np.nan)
    similarities[:, known] = tanimoto(*_departures(volumes, _only(frames, known), shared))
    return similarities


def agreement(volumes: Contours, frames: Contours, key_frames: np.ndarray) -> dict[str, float | None]:
    """Pearson's r across the pairs, for each published measure; None where the parts or their variation are lacking."""
    known = complete(frames)[key_frames]
    sides = _only(volumes, known), _only(frames, key_frames[known])
    shared = volumes.keys() & frames.keys() if known.sum() > 2 else set()
    measures = {name: [_gap(side, *parts) for side in sides] for name, parts in _GAPS.items() if shared >= {*parts}}
    if "tongue" in shared:
        measures["tongue_shape"] = [departure.ravel() for departure in _departures(*sides, ["tongue"])]
    varied = {name: pair for name, pair in measures.items() if np.ptp(pair, axis=1).all()}
    return dict.fromkeys([*_GAPS, "tongue_shape"]) | {name: float(np.corrcoef(x)[0, 1]) for name, x in varied.items()}


def _only(parts: Contours, images: np.ndarray) -> Contours:
    return {name: points[images] for name, points in parts.items()}


def _gap(parts: Contours, one: str, other: str) -> np.ndarray:
    return np.linalg.norm(parts[one][:, :, None] - parts[other][:, None], axis=-1).min(axis=(1, 2))


def _departures(volumes: Contours, frames: Contours, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each set less its mean shape, at one scale and on the same axes, whatever each tracker's were."""
    ours, theirs = (
        np.hstack([[evenly_spaced(contour, _POINTS) for contour in parts[name]] for name in names])
        for parts in (volumes, frames)
    )
    turn, _ = orthogonal_procrustes(centred(ours.mean(axis=0)), centred(theirs.mean(axis=0)))
    ours, theirs = (centred(shapes).reshape(len(shapes), -1) for shapes in (ours @ turn, theirs))
    return ours / spread(ours), theirs / spread(theirs)
