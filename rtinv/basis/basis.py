"""A speaker's static volumes, and their blend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rtinv.basis.blend import weighted_sum
from rtinv.basis.drive import Drive, Tracker
from rtinv.errors import RtinvError
from rtinv.model import Model

MOST_VOLUMES, MOST_VOXELS = 256, 1 << 30  # voxels of all volumes together
TO_RAS = np.eye(4)[[2, 0, 1, 3]]  # from (forward, up, right) to NIfTI's (right, anterior, superior)
_BRIGHTEST = 255
_FURTHEST_MM, _LARGEST_STEP = 1e6, 1e30


@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    """Volumes with axes x forward, y up and z across, to the speaker's right. Midsagittal is z = `shape[2] // 2`.

    To blend on a GPU exactly as `blend` does, upload `levels` as 8-bit textures (z varies fastest), and take
    `step * sum(weights[i] * levels[i])` in floating point, with no clamping and no normalising. `volumes` is
    `step * levels`, so `sum(weights[i] * volumes[i])` is the same. Most weights are zero and can be skipped.
    Tissue is bright and air is dark. A schematic basis has soft edges, so that its surface, at half of full
    brightness, moves smoothly from one volume's to the next.
    """

    levels: np.ndarray  # (volumes, x, y, z) uint8
    step: float  # the scanner's intensity for one level
    affine: np.ndarray  # (4, 4): from a voxel's indices to NIfTI's mm (right, anterior, superior)
    names: tuple[str, ...]  # of each volume
    drive: Drive | None = None  # without it, the basis is for `rtinv synth render` alone
    key_images: np.ndarray | None = None  # (volumes, rows, columns): the movie frame paired with each volume
    schematic: bool = False  # drawn from a model's outlines, and nobody's anatomy

    def __post_init__(self) -> None:
        count = len(self.names)
        if self.levels.dtype != np.uint8 or self.levels.ndim != 4 or not self.levels.size:
            raise RtinvError("its volumes must be 8-bit, with the axes (volumes, x, y, z)")
        if count > MOST_VOLUMES or self.levels.size > MOST_VOXELS:
            raise RtinvError(f"it may hold {MOST_VOLUMES} volumes and {MOST_VOXELS:,} voxels at most")
        if self.affine.shape != (4, 4) or not (np.abs(self.affine) < _FURTHEST_MM).all() or min(self.voxel_mm) < 1e-6:
            raise RtinvError("its voxels must have a place and a size")
        if not 0 < self.step < _LARGEST_STEP:
            raise RtinvError("its intensity step must be positive, and within the range of float32")
        if len(self.levels) != count or (self.drive and len(self.drive.gram) != count):
            raise RtinvError("its parts disagree on the number of volumes")
        images = self.key_images
        if images is not None and (images.ndim != 3 or len(images) != count or not np.isfinite(images).all()):
            raise RtinvError("it must have one finite key frame for each volume")

    def __repr__(self) -> str:
        kind = "schematic " if self.schematic else ""
        return f"<Basis of {len(self.names)} {kind}volumes, {' × '.join(map(str, self.shape))}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """One volume's (x, y, z)."""
        return self.levels.shape[1:]

    @property
    def voxel_mm(self) -> tuple[float, ...]:
        """A voxel's size along x, y and z."""
        return tuple(np.linalg.norm(self.affine[:3, :3], axis=0).tolist())

    @cached_property
    def volumes(self) -> np.ndarray:
        """(volumes, x, y, z) float32, in the scanner's units; from 0 to 1 if schematic."""
        return self.levels * np.float32(self.step)

    def blend(
        self, weights: ArrayLike, *, x: int | None = None, y: int | None = None, z: int | None = None
    ) -> np.ndarray:
        """One frame's volume as float32 (x, y, z); or, given an index along one axis, that slice of it."""
        weights = np.asarray(weights, np.float32)
        if weights.shape != (len(self.names),):
            raise RtinvError(f"one frame's {len(self.names)} weights are needed, not an array of {weights.shape}")
        for name, index, size in zip("xyz", (x, y, z), self.shape, strict=True):
            if index is not None and not -size <= index < size:
                raise RtinvError(f"{name} = {index} is outside the volume, which has {size} slices that way")
        if x is None and y is None and z is None:
            return weighted_sum(self.levels, weights * self.step)
        used = np.flatnonzero(weights)
        cut = self.levels[:, *(slice(None) if index is None else index for index in (x, y, z))]
        return weighted_sum(np.ascontiguousarray(cut[used]), weights[used] * self.step)

    def tracker(self, model: Model) -> Tracker:
        """A callable for one stream of this model: frames in, (n, volumes) float32 weights out. It is warmed up."""
        if self.drive is None:
            raise RtinvError(
                "this basis can render movies but cannot follow speech; "
                "fit it again on a movie with clear sound, or with --contours"
            )
        try:
            self.drive.check_suits(model)
        except RtinvError as error:
            raise RtinvError(f"the basis does not suit the model: {error}") from error
        return Tracker(self.drive)


def quantised(volumes: np.ndarray) -> tuple[np.ndarray, float]:
    """The `levels` and `step` of volumes of magnitudes, which are never negative."""
    step = float(volumes.max()) / _BRIGHTEST or 1.0
    levels = np.empty(volumes.shape, np.uint8)
    for level, volume in zip(levels, volumes, strict=True):
        level[:] = np.rint(np.maximum(volume, 0) / step)
    return levels, step
