"""A generated head whose 3D motion is known: a scanner's view of it, and the truth to compare a synthesis with."""

from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from rtinv.basis.basis import TO_RAS, Basis
from rtinv.basis.schematic import most_distinct

PIXEL_MM = 3.0
_EDGE_MM = 3.0
_NOISE = 0.015


def head(points: np.ndarray, posture: np.ndarray) -> np.ndarray:
    """Brightness at (..., 3) mm forward, up and right. A posture is tongue advance, tongue height and jaw, ±1."""
    x, y, z = np.moveaxis(points.astype(np.float32), -1, 0)
    advance, height, jaw = posture.tolist()

    def ball(centre: tuple[float, float], radii: tuple[float, float, float], aside: float = 0) -> np.ndarray:
        reach = (
            ((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 + ((abs(z) - aside) / radii[2]) ** 2
        )
        return np.clip(0.5 + (1 - np.sqrt(reach)) * min(radii) / _EDGE_MM, 0, 1)

    layers = [
        (0.55, ball((-15, 20), (68, 72, 46))),  # skull
        (0.55, ball((-32, -50), (38, 60, 34))),  # neck
        (0.6, ball((54, 24), (16, 12, 9))),  # nose
        (0.6, ball((22, -32 - 3 * jaw), (30, 24, 30))),  # chin
        (0.9, ball((-22, 58), (44, 24, 14), 17)),  # brain
        (0.1, ball((26, 28), (18, 9, 6), 9)),  # nasal cavities
        *((0.95, ball((-50, level), (8, 6, 12))) for level in range(-70, 20, 18)),  # spine
        (0.0, ball((8, -12), (38, 25, 25))),  # mouth
        (0.0, ball((-26, -40), (8, 50, 13))),  # pharynx
        (0.0, ball((48, -10 - 2 * jaw), (18, 5 + 3 * jaw, 18))),  # between the lips
        (0.8, ball((6 + 7 * advance, -20 + 5 * height - jaw), (26, 19, 20))),  # tongue
        (0.8, ball((8 + 7 * advance, -17 + 7 * height), (16, 11, 7), 13)),  # its sides, which the movie never shows
    ]
    brightness = np.zeros(x.shape, np.float32)
    for value, inside in layers:
        brightness += (value - brightness) * inside
    return brightness


def wandering(frames: int, seed: int = 0) -> np.ndarray:
    """(frames, 3) postures that change smoothly."""
    return within_reach(ndimage.gaussian_filter1d(np.random.default_rng(seed).normal(size=(frames, 3)), 2, axis=0))


def within_reach(signals: np.ndarray) -> np.ndarray:
    return np.tanh((signals - signals.mean(axis=0)) / signals.std(axis=0) * 0.8)


def movie_of(postures: np.ndarray) -> np.ndarray:
    """(frames, 60, 60) of the midline: facing left, nodding by 7°, noisy, and lit from the front."""
    down, across = (np.indices((60, 60)) - 30) * PIXEL_MM
    points = Rotation.from_euler("z", 7, degrees=True).apply(np.c_[-across.ravel(), -down.ravel(), 0 * down.ravel()])
    frames = np.array([head(points, posture).reshape(60, 60) for posture in postures])
    coil = 1 / (1 + (np.hypot(across + 50, down - 15) / 80) ** 2)
    return 200 * np.abs(frames**0.8 * coil + np.random.default_rng(1).normal(0, _NOISE, frames.shape))


@dataclass(frozen=True)
class Scan:
    """Static volumes of a head that lies off-centre, tilted by 5°, and moves by 2 mm from each volume to the next."""

    postures: np.ndarray
    volumes: list[np.ndarray]  # (forward, up, right)
    grid: np.ndarray  # from indices to the scanner's mm along those axes
    first_pose: np.ndarray  # from the head's mm to the scanner's

    @classmethod
    def of(cls, candidates: np.ndarray, count: int, voxel_mm: float) -> "Scan":
        """Of the most distinct of these postures."""
        random, shape = np.random.default_rng(2), np.rint(np.array([180, 190, 124]) / voxel_mm).astype(int)
        grid = from_matvec(voxel_mm * np.eye(3), -voxel_mm * (shape // 2))
        postures = candidates[most_distinct(candidates, count)]
        first = from_matvec(Rotation.from_euler("xy", [4, 3], degrees=True).as_matrix(), [4, -3, 8])
        pose, volumes = first, []
        for posture in postures:
            points = apply_affine(np.linalg.solve(pose, grid), np.moveaxis(np.indices(shape), 0, -1))
            volumes.append(np.abs(head(points, posture) + random.normal(0, _NOISE, shape)).astype(np.float32))
            step = random.normal(size=3)
            nod = Rotation.from_rotvec(random.normal(0, 0.3, 3), degrees=True).as_matrix()
            pose = from_matvec(nod, 2 * step / np.linalg.norm(step)) @ pose
        return cls(postures, volumes, grid, first)

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for number, volume in enumerate(self.volumes):
            nibabel.save(nibabel.Nifti1Image(volume, TO_RAS @ self.grid), folder / f"{number:02}.nii")

    def points_of(self, basis: Basis) -> np.ndarray:
        """(x, y, z, 3): where in the head each voxel of a fitted basis lies."""
        indices = np.moveaxis(np.indices(basis.shape), 0, -1)
        return apply_affine(np.linalg.solve(TO_RAS @ self.first_pose, basis.affine), indices)

    def explained(self, basis: Basis, synthesis: np.ndarray, postures: np.ndarray) -> tuple[float, float]:
        """The percentage of the true motion's variance in (frames, x, y, z): on the midline, and 8 mm or more off."""
        points = self.points_of(basis)
        mouth = (np.abs(points - [12, -22, 0]) < [52, 40, 32]).all(axis=-1)
        truth, aside = np.array([head(points[mouth], posture) for posture in postures]), np.abs(points[mouth][:, 2])
        moving = truth.std(axis=0) > 0.03
        errors, variances = np.square(synthesis[:, mouth] - truth).mean(axis=0), truth.var(axis=0)
        on, off = (
            100 - 100 * errors[at].sum() / variances[at].sum() for at in (moving & (aside < 2), moving & (aside >= 8))
        )
        return float(on), float(off)
