"""Gives each volume the movie frame that shows the same posture: its key frame."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from rtinv.errors import RtinvError
from rtinv_synth.registration import MASK_THRESHOLD, Picture, Registration, grid_mm, turn_by

# The published σ of 15 and 2 pixels, which were 1.5625 mm wide.
_MASK_BLUR_MM, _BLUR_MM = 23.4, 3.1
_DECOY_TURNS = np.radians(np.arange(60, 301, 20))


class Comparison(NamedTuple):
    """Both sets on the same points of the mask, smoothed, each scaled so that it varies as much as the other."""

    frames: np.ndarray  # (n, points), less their mean
    slices: np.ndarray  # (volumes, points), with their mean still in
    decoys: np.ndarray  # (decoys, volumes, points): the slices turned about the mask's centre, so that no pair is real
    mask: np.ndarray  # on the slices' grid

    def similarities(self) -> np.ndarray:
        """(volumes, n)"""
        return tanimoto(centred(self.slices), self.frames)


def compare(
    frames: np.ndarray, motion: np.ndarray, slices: np.ndarray, voxel_mm: tuple[float, ...], registration: Registration
) -> Comparison:
    sizes = np.array(voxel_mm[:2])
    grid = grid_mm(slices.shape[1:], voxel_mm)
    in_view = Picture(np.ones_like(motion), registration.to_movie).at(np.eye(3), grid) > 0
    moving = Picture(motion, registration.to_movie).at(np.eye(3), grid)
    moving = ndimage.gaussian_filter(moving, _MASK_BLUR_MM / sizes, mode="constant")
    mask = in_view & (moving > MASK_THRESHOLD * moving.max())

    # After smoothing, points closer than σ add nothing.
    every = tuple(slice(None, None, stride) for stride in np.maximum(np.rint(_BLUR_MM / sizes), 1).astype(int))
    points = grid[every][mask[every]]
    turned = np.array([centred(points) @ turn_by(radians) for radians in (0, *_DECOY_TURNS)]) + points.mean(axis=0)

    from_frames = _smoothed_at(frames, registration.to_movie, points)
    from_slices = _smoothed_at(slices, from_matvec(np.diag(1 / sizes)), turned).swapaxes(0, 1)
    scaled = np.array([images / spread(images) for images in from_slices])
    return Comparison(centred(from_frames) / spread(from_frames), scaled[0], scaled[1:], mask)


def _smoothed_at(images: np.ndarray, to_pixels: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    sigmas = _BLUR_MM * np.linalg.norm(to_pixels[:2, :2], axis=1)
    indices = np.moveaxis(apply_affine(to_pixels, points_mm), -1, 0)
    smoothed = (ndimage.gaussian_filter(image, sigmas, truncate=3) for image in images)
    return np.array([ndimage.map_coordinates(image, indices, np.float64, order=1) for image in smoothed])


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=0)


def spread(rows: np.ndarray) -> float:
    return float(np.sqrt(rows.var(axis=0).sum())) or 1.0


def tanimoto(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """(these, those): h·l / (‖h‖² + ‖l‖² − h·l) for every two rows."""
    return overlap(these @ those.T, np.square(these).sum(axis=1)[:, None], np.square(those).sum(axis=1))


def overlap(product: np.ndarray, energy: np.ndarray, other_energy: np.ndarray) -> np.ndarray:
    return product / np.maximum(energy + other_energy - product, 1e-12)


def assign(similarities: np.ndarray, pins: Mapping[int, int]) -> np.ndarray:
    """A distinct frame for each volume, by the Hungarian algorithm. `pins` fix some; a NaN frame is never chosen."""
    cost = np.nan_to_num(1 - similarities, nan=np.inf)
    for volume, frame in pins.items():
        cost[volume], cost[:, frame] = np.inf, np.inf
    for volume, frame in pins.items():
        cost[volume, frame] = 0
    try:
        return linear_sum_assignment(cost)[1]
    except ValueError as error:
        raise RtinvError("too few frames have contours for every volume to get its own") from error


def chance_similarities(comparison: Comparison) -> np.ndarray:
    """(decoys, volumes): how similar the best pairs are when none is real, merely from having many frames to try."""
    tables = (tanimoto(centred(decoy), comparison.frames) for decoy in comparison.decoys)
    return np.array([table[np.arange(len(table)), assign(table, {})] for table in tables])
