"""Static volumes: NIfTI, DICOM series or the USC 75-speaker set's `*_recon.mat`."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from math import prod
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import scipy.io
from nibabel import orientations

from rtinv.basis.basis import MOST_VOLUMES, MOST_VOXELS, TO_RAS
from rtinv.errors import RtinvError
from rtinv.files import files_below, name_below
from rtinv.matlab_files import load_matlab
from rtinv_synth import dicom
from rtinv_synth.reading import is_nifti, magnitudes, open_nifti, reading

FEWEST_VOLUMES = 3
_KIND = "a volume"
# Its axes run from superior to inferior, anterior to posterior, and left to right.
_USC_AFFINE = TO_RAS @ np.diag([-1.5625, -1.5625, 1.5625, 1])[:, [1, 0, 2, 3]]


class Volume(NamedTuple):
    voxels: np.ndarray  # float32, with the axes nearest to forward, up and right
    affine: np.ndarray  # from its indices to RAS mm


class _Found(NamedTuple):
    """A volume whose voxels are not read yet."""

    path: Path
    shape: tuple[int, ...]
    affine: np.ndarray
    voxels: Callable[[], np.ndarray]


def read_volumes(folder: Path) -> dict[str, Volume]:
    """All volumes below a folder, in order of name. A DICOM series goes by its own folder, or else its first file."""
    if not folder.is_dir():
        raise RtinvError(f"{folder} is not a folder of volumes")
    found = sorted(_find(files_below(folder), folder), key=lambda volume: volume.path.as_posix())
    if not FEWEST_VOLUMES <= len(found) <= MOST_VOLUMES:
        kinds = "NIfTI files, DICOM series or *_recon.mat"
        raise RtinvError(
            f"{folder} holds {len(found)} volumes ({kinds}); {FEWEST_VOLUMES} to {MOST_VOLUMES} are needed"
        )
    if len(found) * max(prod(volume.shape) for volume in found) > MOST_VOXELS:
        raise RtinvError(f"the volumes in {folder} pass the limit of {MOST_VOXELS:,} voxels in all; crop them")
    volumes = {name_below(volume.path, folder): _upright(volume) for volume in found}
    if len(volumes) < len(found):
        raise RtinvError(f"some volumes in {folder} differ only by letters that are not Unicode; rename them")
    return volumes


def _find(files: list[Path], folder: Path) -> list[_Found]:
    found, others = [], []
    for path in files:
        if is_nifti(path) or path.name.lower().endswith("_recon.mat"):
            with reading(path, _KIND):
                found.append(_nifti(path) if is_nifti(path) else _usc(path))
        else:
            others.append(path)
    for parent, neighbours in groupby(sorted(others, key=lambda path: path.parent), lambda path: path.parent):
        series = dicom.series_in(list(neighbours))
        for images in series:
            name = parent if len(series) == 1 and parent != folder else min(image.path for image in images)
            slices, affine = dicom.as_volume(images)
            found.append(_Found(name, (len(slices), *slices[0].shape), affine, partial(_stacked, slices)))
    return found


def _stacked(slices: list[dicom.Image]) -> np.ndarray:
    return np.concatenate([image.pixels() for image in slices]).T


def _nifti(path: Path) -> _Found:
    image, unit_mm = open_nifti(path)
    if len(image.shape) < 3 or prod(image.shape[3:]) > 1:
        raise RtinvError(f"{path} is {image.shape}, but a volume has three axes; keep movies out of this folder")
    if not image.header["sform_code"] and not image.header["qform_code"]:
        raise RtinvError(f"{path} does not say which way is up, forward or right; set its sform or qform")
    affine = np.diag([unit_mm, unit_mm, unit_mm, 1]) @ image.affine
    return _Found(path, image.shape, affine, lambda: np.asarray(image.dataobj).reshape(image.shape[:3]))


def _usc(path: Path) -> _Found:
    if not h5py.is_hdf5(path):
        shape = {name: shape for name, shape, _ in scipy.io.whosmat(path)}["recon"]
        return _Found(path, shape, _USC_AFFINE, lambda: load_matlab(path, variable_names="recon")["recon"])

    def voxels() -> np.ndarray:  # MATLAB 7.3 reverses the axes, and keeps a complex number as a pair
        with h5py.File(path) as file:
            stored = file["recon"][()].T
        return np.hypot(stored["real"], stored["imag"]) if stored.dtype.names else stored

    with h5py.File(path) as file:
        return _Found(path, file["recon"].shape, _USC_AFFINE, voxels)


def _upright(found: _Found) -> Volume:
    with reading(found.path, _KIND):
        voxels = found.voxels()
        has_sizes = np.isfinite(found.affine).all() and np.linalg.matrix_rank(found.affine[:3, :3]) == 3
        if voxels.ndim != 3 or not voxels.size or not has_sizes:
            raise RtinvError(f"{found.path} is not a volume with three axes and a size along each")
        turn = orientations.io_orientation(TO_RAS.T @ found.affine)
        upright = magnitudes(orientations.apply_orientation(voxels, turn))
    if not np.ptp(upright):
        raise RtinvError(f"{found.path} is blank")
    return Volume(upright, found.affine @ orientations.inv_ornt_aff(turn, voxels.shape))
