"""What the readers of movies, volumes and contours share."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import av
import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from scipy.io.matlab import MatReadError

from rtinv.errors import RtinvError

_FAULTS = (
    *(ValueError, TypeError, LookupError, OverflowError, EOFError, OSError, RuntimeError, MemoryError),
    *(zlib.error, BadZipFile, TokenError, ImageFileError, HeaderDataError, MatReadError, av.FFmpegError),
)
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}

nibabel.imageglobals.logger.disabled = True  # it logs what it mends, and also what it then raises


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library makes of a bad file into one line that names it."""
    if not path.exists():
        raise RtinvError(f"{path}: no such file or folder")
    try:
        with np.errstate(all="ignore"):  # each reader deals with what is not finite
            yield
    except RtinvError:
        raise
    except _FAULTS as error:
        raise RtinvError(f"{path} is not {kind}, or is cut short ({error})") from error


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def open_nifti(path: Path) -> tuple[Any, float]:
    """The image, not yet read, and the mm in its unit of length."""
    image: Any = nibabel.load(path, keep_file_open=True)
    return image, _MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)


def magnitudes(pixels: np.ndarray) -> np.ndarray:
    """Real or complex pixels as float32 from 0 up. NaN, which tools leave outside a mask, is black."""
    real = np.abs(pixels) if np.iscomplexobj(pixels) else pixels
    return np.maximum(np.nan_to_num(real.astype(np.float32, order="C"), copy=False, posinf=0, neginf=0), 0)
