"""A movie of whole volumes, as 4D NIfTI or HDF5."""

from pathlib import Path

import nibabel
import numpy as np
from nibabel.openers import Opener

from rtinv.basis import Basis
from rtinv.basis.blend import weighted_sum
from rtinv.files import stamp
from rtinv.hdf5_files import new_hdf5
from rtinv_synth.performance import Performance

_LONGEST_NIFTI_1_AXIS = 32_767


def write_nifti(path: Path, basis: Basis, performance: Performance, count: int) -> None:
    """Axes (right, anterior, superior, time), placed over the first volume. nibabel writes only whole arrays."""
    levels = np.ascontiguousarray(basis.levels.transpose(0, 2, 1, 3))  # NIfTI's first axis varies fastest
    header = nibabel.Nifti1Header() if count <= _LONGEST_NIFTI_1_AXIS else nibabel.Nifti2Header()
    header.set_data_dtype(np.float32)
    header.set_data_shape((*levels.shape[:0:-1], count))
    header.set_sform(basis.affine[:, [2, 0, 1, 3]], "aligned")
    header.set_qform(basis.affine[:, [2, 0, 1, 3]], "aligned")
    header.set_zooms((*header.get_zooms()[:3], 1 / performance.fps))
    header.set_xyzt_units("mm", "sec")
    header["toffset"] = performance.start_s
    header["descrip"] = b"rtinv: schematic, nobody's anatomy" if basis.schematic else b"rtinv: synthesised"
    with Opener(str(path), "wb") as file:
        header.write_to(file)
        file.write(bytes(header.get_data_offset() - file.tell()))
        for weights in performance.weights:
            file.write(weighted_sum(levels, weights * basis.step).tobytes())


def write_hdf5(path: Path, basis: Basis, performance: Performance, count: int) -> None:
    with new_hdf5(path) as file:
        file.attrs.update(stamp("rendering"), voxel_mm=basis.voxel_mm, affine=basis.affine, schematic=basis.schematic)
        volumes = file.create_dataset("volumes", (count, *basis.shape), np.float32)
        all_weights = file.create_dataset("weights", (count, len(basis.names)), np.float32)
        times = file.create_dataset("time", (count,), np.float64)
        for frame, weights in enumerate(performance.weights):
            volumes[frame], all_weights[frame] = basis.blend(weights), weights
            times[frame] = performance.start_s + frame / performance.fps
