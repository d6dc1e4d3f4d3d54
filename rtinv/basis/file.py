"""The basis file: HDF5. Nothing in it is read before its size is checked."""

import json
from os import PathLike
from pathlib import Path
from typing import Annotated

import h5py
import msgspec
import numpy as np

from rtinv.basis.basis import MOST_VOXELS, Basis
from rtinv.basis.drive import Drive
from rtinv.errors import RtinvError
from rtinv.files import stamp, written_atomically
from rtinv.hdf5_files import array_in, naming_damage, new_hdf5, open_hdf5

_DRIVE_ARRAYS = ("centre", "anchors", "slopes", "intercepts", "gram")
_Parts = Annotated[dict[str, Annotated[int, msgspec.Meta(ge=1)]], msgspec.Meta(min_length=1)]


def save_basis(basis: Basis, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    with written_atomically(Path(path), overwrite=overwrite) as temporary, new_hdf5(temporary) as file:
        file.attrs.update(stamp("basis"), step=basis.step, schematic=basis.schematic)
        file.attrs["names"] = json.dumps(basis.names)
        file.update(levels=basis.levels, affine=basis.affine)
        if basis.key_images is not None:
            file["key_images"] = basis.key_images
        if drive := basis.drive:
            file.attrs.update(parts=json.dumps(drive.parts), model=drive.model)
            file.update({name: getattr(drive, name) for name in _DRIVE_ARRAYS})


def load_basis(path: str | PathLike[str]) -> Basis:
    """Load what `rtinv synth fit` wrote. A file that is not a sound basis raises `RtinvError`."""
    with open_hdf5(Path(path), "basis") as file, naming_damage(Path(path), "basis"):
        return _read(file)


def _read(file: h5py.File) -> Basis:
    drive = None
    if "parts" in file.attrs:
        parts = msgspec.json.decode(file.attrs["parts"], type=_Parts)
        drive = Drive(parts, str(file.attrs["model"]), *(_array(file, name, np.float64) for name in _DRIVE_ARRAYS))
    return Basis(
        _array(file, "levels", np.uint8),
        float(file.attrs["step"]),
        _array(file, "affine", np.float64),
        msgspec.json.decode(file.attrs["names"], type=tuple[str, ...]),
        drive,
        _array(file, "key_images", np.float32) if "key_images" in file else None,
        bool(file.attrs["schematic"]),
    )


def _array(file: h5py.File, name: str, dtype: type) -> np.ndarray:
    dataset = array_in(file, name, dtype)
    if dataset.size * np.dtype(dtype).itemsize > MOST_VOXELS:
        raise RtinvError(f"its array {name} is larger than the limit of {MOST_VOXELS >> 20} MB")
    return dataset.astype(dtype)[()]
