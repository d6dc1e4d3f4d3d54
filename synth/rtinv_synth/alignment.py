"""Brings a speaker's volumes onto one grid, whose middle slice is the head's plane of symmetry."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rtinv.errors import RtinvError
from rtinv_synth.volumes import Volume

_BLURS_MM = (6.0, 2.0)  # coarse to fine
_PROBES = 3000
_TOLERANCE = 0.03  # of the tissue's brightness; a larger difference is put down to articulation
_RELUCTANCE = 0.1  # a cost per mm or degree, which settles what the images leave open
_MIRROR = np.diag([1.0, 1.0, -1.0, 1.0])


class Plane(NamedTuple):
    """The midsagittal plane, from the middle of the first volume."""

    right_mm: float = 0.0
    yaw_degrees: float = 0.0  # about the upward axis
    roll_degrees: float = 0.0  # about the forward axis

    def pose(self) -> np.ndarray:
        return _rigid(np.array([0, 0, self.right_mm, self.roll_degrees, self.yaw_degrees, 0]))


class Aligned(NamedTuple):
    volumes: np.ndarray  # (volumes, x, y, z) float32
    affine: np.ndarray  # from indices to the first volume's RAS mm
    plane: Plane
    moved_mm: list[float]  # how far each head lay from the first


class _Head(NamedTuple):
    """A blurred volume, to be sampled in mm from the middle of the first volume, along that one's axes."""

    voxels: np.ndarray
    from_mm: np.ndarray

    @classmethod
    def of(cls, volume: Volume, to_scanner: np.ndarray, blur_mm: float) -> "_Head":
        voxels, sigmas = volume.voxels, blur_mm / voxel_sizes(volume.affine)
        strides = np.maximum(np.minimum(sigmas.astype(int), np.array(voxels.shape) // 12), 1)
        for axis in range(3):  # thinning after each axis spares most of the work
            voxels = ndimage.gaussian_filter1d(voxels, sigmas[axis], axis, truncate=3)
            voxels = voxels[(slice(None),) * axis + (slice(None, None, strides[axis]),)]
        return cls(voxels / _brightness(voxels), np.linalg.solve(volume.affine * [*strides, 1], to_scanner))

    def at(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        indices = apply_affine(self.from_mm @ pose, points).T
        return ndimage.map_coordinates(self.voxels, indices, np.float64, order=1, mode="nearest")

    def holds(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        indices = apply_affine(self.from_mm @ pose, points)
        return ((indices > -0.5) & (indices < np.array(self.voxels.shape) - 0.5)).all(axis=1)

    def edges(self) -> np.ndarray:
        """(probes, 3) mm: random points, mostly where the brightness changes."""
        random, sizes = np.random.default_rng(0), np.array(self.voxels.shape)
        slope = ndimage.morphological_gradient(self.voxels, size=3).ravel().astype(float) ** 2 + 1e-12
        indices = np.transpose(np.unravel_index(random.choice(len(slope), _PROBES, p=slope / slope.sum()), sizes))
        # Off the grid, or interpolation would favour whole-voxel shifts.
        indices = np.clip(indices + random.uniform(-0.5, 0.5, indices.shape), 0, sizes - 1)
        return apply_affine(np.linalg.inv(self.from_mm), indices)


def align(volumes: Sequence[Volume], plane: Plane | None = None) -> Aligned:
    """Undo the head's movement and the scanner's changes of gain between volumes, and square them to the plane."""
    first = volumes[0]
    shape, sizes = np.array(first.voxels.shape), voxel_sizes(first.affine)
    grid = from_matvec(np.diag(sizes), -sizes * (shape // 2))
    to_scanner = first.affine @ np.linalg.inv(grid)
    if plane and not (abs(plane.right_mm) <= sizes[2] * shape[2] / 2 and np.abs(plane[1:]).max() <= 45):
        raise RtinvError("the midsagittal plane must cut the first volume, and be turned by 45° at most")

    levels = [[_Head.of(volume, to_scanner, blur_mm) for volume in volumes] for blur_mm in _BLURS_MM]
    poses, moved_mm = _poses(levels)
    plane = plane or _symmetry([heads[0] for heads in levels])

    aligned = np.empty((len(volumes), *shape), np.float32)
    for volume, pose, output in zip(volumes, poses, aligned, strict=True):
        indices = np.linalg.solve(volume.affine, to_scanner @ pose @ plane.pose() @ grid)
        ndimage.affine_transform(volume.voxels, indices, 0, output.shape, output, order=1, mode="grid-constant")
        output /= _gain(output.ravel()[::7], aligned[0].ravel()[::7])
    return Aligned(aligned, to_scanner @ plane.pose() @ grid, plane, moved_mm)


def _poses(levels: list[list[_Head]]) -> tuple[list[np.ndarray], list[float]]:
    """Where the first head lies in each volume, and how far that is."""
    starts = [_start(levels[0][0], head) for head in levels[0]]
    poses = starts
    for heads in (*levels, levels[-1]):
        points = heads[0].edges()
        seen = np.array([head.at(pose, points) for head, pose in zip(heads, poses, strict=True)])
        # Once they are roughly aligned, the places where the volumes still disagree are articulators.
        trust = 1.0 if poses is starts else 1 / (1 + (seen.std(axis=0) / _TOLERANCE) ** 2)
        usual = seen[0] if poses is starts else np.median(seen, axis=0)
        poses = [_followed(head, pose, points, usual, trust) for head, pose in zip(heads, poses, strict=True)]
    poses = [pose @ np.linalg.inv(poses[0]) for pose in poses]
    return poses, [float(np.linalg.norm(apply_affine(pose, points) - points, axis=1).mean()) for pose in poses]


def _start(first: _Head, head: _Head) -> np.ndarray:
    """The pose that the headers give, unless matching the centres of mass does better, as after a new session."""
    centres = [apply_affine(np.linalg.inv(h.from_mm), ndimage.center_of_mass(h.voxels)) for h in (first, head)]
    points = first.edges()
    wanted = first.at(np.eye(4), points)
    guesses = np.eye(4), from_matvec(np.eye(3), centres[1] - centres[0])
    return min(guesses, key=lambda pose: np.abs(head.at(pose, points) - wanted).mean())


def _followed(
    head: _Head, pose: np.ndarray, points: np.ndarray, wanted: np.ndarray, trust: np.ndarray | float
) -> np.ndarray:
    """The pose near this one at which the head has the wanted brightness at these points."""
    gain, trust = _gain(head.at(pose, points), wanted), trust * head.holds(pose, points)

    def differences(move: np.ndarray) -> np.ndarray:
        return trust * (head.at(pose @ _rigid(move), points) / gain - wanted)

    return pose @ _rigid(_fitted(differences, np.zeros(6)))


def _symmetry(levels: list[_Head]) -> Plane:
    def reflection(plane: np.ndarray) -> np.ndarray:
        pose = Plane(*plane).pose()
        return pose @ _MIRROR @ np.linalg.inv(pose)

    def asymmetry(head: _Head, near: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        points = head.edges()
        points = points[head.holds(reflection(near), points)]
        here = head.at(np.eye(4), points)
        return lambda plane: head.at(reflection(plane), points) - here

    coarse = levels[0]
    reach_mm = (coarse.voxels.shape[2] - 1) / voxel_sizes(coarse.from_mm)[2] / 4
    offsets = sorted(np.linspace(-reach_mm, reach_mm, 17), key=abs)  # the middle first, to win a tie
    planes = [np.array([mm, 0, 0]) for mm in offsets]
    misfits = [np.abs(asymmetry(coarse, plane)(plane)) for plane in planes]
    plane = planes[np.argmin([misfit.mean().round(3) if misfit.size else np.inf for misfit in misfits])]
    for head in levels:
        plane = _fitted(asymmetry(head, plane), plane)
    return Plane(*plane.tolist())


def _fitted(differences: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    """The mm and degrees near `start` that make most of the differences small."""

    def residuals(change: np.ndarray) -> np.ndarray:
        raw = differences(start + change)
        softened = raw / (1 + (raw / _TOLERANCE) ** 2) ** 0.25  # a large one counts by its size, not by its square
        return np.concatenate([softened, _RELUCTANCE * change])

    return start + least_squares(residuals, 0 * start, x_scale=5, ftol=1e-3, max_nfev=20).x


def _rigid(move: np.ndarray) -> np.ndarray:
    """From three shifts in mm and three turns in degrees."""
    return from_matvec(Rotation.from_rotvec(move[3:], degrees=True).as_matrix(), move[:3])


def _brightness(voxels: np.ndarray) -> float:
    """Of typical tissue: the mean of the voxels, each counted by its own brightness."""
    return float(np.vdot(voxels, voxels) / voxels.sum())


def _gain(samples: np.ndarray, reference: np.ndarray) -> float:
    tissue = reference > _brightness(reference) / 2
    return float(np.median(samples[tissue] / reference[tissue])) or 1.0
