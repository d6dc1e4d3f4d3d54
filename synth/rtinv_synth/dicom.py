"""DICOM series, as pixels and geometry alone: nothing else from a header is kept."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK

from rtinv.errors import RtinvError

_SERIES, _INSTANCE = "0020|000e", "0020|0013"
_FRAME_TIME, _TRIGGER_TIME, _ACQUISITION_TIME = "0018|1063", "0018|1060", "0008|0032"
_SAME_PLACE_MM = 0.01
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


class Image(NamedTuple):
    """One file, with one frame or many."""

    path: Path
    shape: tuple[int, ...]  # (frames, rows, columns)
    affine: np.ndarray  # from (column, row, frame) to RAS mm
    instance: float
    frame_ms: float  # NaN unless it says that it is a movie
    clocks_s: tuple[float, float]  # since the trigger, and the time of day; NaN where absent

    def pixels(self) -> np.ndarray:
        """(frames, rows, columns) float32."""
        try:
            pixels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(self.path, imageIO="GDCMImageIO"))
        except RuntimeError as error:
            raise RtinvError(f"{self.path} is a damaged DICOM file") from error
        return pixels.reshape(*self.shape, -1).mean(axis=-1, dtype=np.float32)


def series_in(files: list[Path]) -> list[list[Image]]:
    """The DICOM images among these files, by series, each in the order of its instances."""
    SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)  # a warning may quote a header
    series = defaultdict(list)
    for path in files:
        header = SimpleITK.ImageFileReader()
        header.SetImageIO("GDCMImageIO")
        header.SetFileName(str(path))
        try:
            header.ReadImageInformation()
        except RuntimeError as error:
            if path.suffix.lower() in {".dcm", ".ima"}:
                raise RtinvError(f"{path} is not a DICOM image, or is cut short") from error
            continue
        series[_tag(header, _SERIES)].append(_image(path, header))
    for images in series.values():
        if len({image.shape for image in images}) > 1:
            raise RtinvError(f"the DICOM series of {images[0].path} holds images of different sizes")
    return [sorted(images, key=lambda image: image.instance) for images in series.values()]


def as_volume(images: list[Image]) -> tuple[list[Image], np.ndarray]:
    """The images in their order in space, and the affine from (column, row, slice) to RAS mm."""
    first = images[0]
    if len(images) == 1 and first.shape[0] > 1 and np.isnan(first.frame_ms):
        return images, first.affine
    images = sorted(images, key=lambda image: image.affine[:3, 3] @ first.affine[:3, 2])
    steps = np.diff([image.affine[:3, 3] for image in images], axis=0)
    gaps_mm = np.linalg.norm(steps, axis=1)
    if not len(steps) or gaps_mm.min() < _SAME_PLACE_MM or first.shape[0] > 1:
        raise RtinvError(f"the DICOM series of {first.path} is a single slice or a real-time movie, not a volume")
    if gaps_mm.max() > 1.1 * gaps_mm.min():
        raise RtinvError(f"the DICOM series of {first.path} has unevenly spaced slices; is a file missing?")
    affine = images[0].affine.copy()
    affine[:3, 2] = steps.mean(axis=0)
    return images, affine


def movie_rate(images: list[Image]) -> float | None:
    """Frames a second, if the headers tell. Images from several places are refused."""
    if np.ptp([image.affine[:3, 3] for image in images], axis=0).max() > _SAME_PLACE_MM:
        raise RtinvError(f"the DICOM series of {images[0].path} has several slice positions; a movie has one")
    if images[0].frame_ms > 0:
        return 1000 / images[0].frame_ms
    clocks = np.diff([image.clocks_s for image in images], axis=0).T
    return next((images[0].shape[0] / steps.mean() for steps in clocks if len(steps) and steps.min() > 0), None)


def _image(path: Path, header: SimpleITK.ImageFileReader) -> Image:
    affine = np.eye(4)
    affine[:3] = np.column_stack([np.reshape(header.GetDirection(), (3, 3)) * header.GetSpacing(), header.GetOrigin()])
    clock = _number(header, _ACQUISITION_TIME)  # HHMMSS.FFFFFF
    time_s = 3600 * (clock // 10_000) + 60 * (clock // 100 % 100) + clock % 100
    clocks_s = (_number(header, _TRIGGER_TIME) / 1000, time_s)
    instance = np.nan_to_num(_number(header, _INSTANCE))
    return Image(path, header.GetSize()[::-1], _LPS_TO_RAS @ affine, instance, _number(header, _FRAME_TIME), clocks_s)


def _tag(header: SimpleITK.ImageFileReader, tag: str) -> str:
    return header.GetMetaData(tag) if header.HasMetaDataKey(tag) else ""


def _number(header: SimpleITK.ImageFileReader, tag: str) -> float:
    try:
        return float(_tag(header, tag))
    except ValueError:
        return np.nan
