"""Contours drawn on MRI images, a file for each frame: ImageJ's ROIs, and landmarks in .pts files."""

import re
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
from roifile import ImagejRoi

from rtinv.errors import RtinvError
from rtinv_trainer.tables import Table, is_number, plain, read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, from_zero, gathered, image_times, numbered, stacked

_NAME = re.compile(r".*?(\d+)(\D*)")  # the frame's number, and then the part's name


def files_in(folder: Path, suffix: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == suffix)


def read_rois(folder: Path, settings: Settings) -> Track:
    """Files named like `0042_upper-lip.roi`."""
    drawn: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for (number, name), path in _by_frame(folder, ".roi").items():
        drawn[name or "tongue"][number] = roi_points(path)
    numbers = sorted({number for part in drawn.values() for number in part})
    parts = {name: stacked([part.get(n, np.empty((0, 2))) for n in numbers]) for name, part in drawn.items()}
    return _track(folder, settings, numbers, parts)


def roi_points(path: Path) -> np.ndarray:
    try:
        return np.asarray(ImagejRoi.frombytes(path.read_bytes()).coordinates(), float).reshape(-1, 2)
    except (ValueError, TypeError, struct.error) as error:
        raise RtinvError(f"{path} is not an ImageJ ROI of one line, or is cut short") from error


def read_landmarks(folder: Path, settings: Settings) -> Track:
    files = _by_frame(folder, ".pts")
    frames = [_landmarks(path) for path in files.values()]
    for path, points in zip(files.values(), frames, strict=True):
        if len(points) != len(frames[0]):
            raise RtinvError(f"{path} has {len(points)} points, but the folder's first frame has {len(frames[0])}")
    points = np.stack(frames)[..., :: 1 if settings.needed("order", folder) == "xy" else -1]
    return _track(folder, settings, [number for number, _ in files], gathered(folder, numbered(points), settings))


def _landmarks(path: Path) -> np.ndarray:
    return Table(path, [row for row in read_table(path).rows if is_number(row.cells[0])]).numbers([0, 1])


def _by_frame(folder: Path, suffix: str) -> dict[tuple[int, str], Path]:
    files: dict[tuple[int, str], Path] = {}
    for path in files_in(folder, suffix):
        if not (name := _NAME.fullmatch(path.stem)):
            raise RtinvError(f"{path} has no frame number in its name")
        if (rival := files.setdefault((int(name[1]), plain(name[2])), path)) != path:
            raise RtinvError(f"{rival} and {path.name} have the same frame number; give each take a folder of its own")
    if not files:
        raise RtinvError(f"{folder} holds no {suffix} files")
    return dict(sorted(files.items()))


def _track(folder: Path, settings: Settings, numbers: list[int], parts: dict[str, np.ndarray]) -> Track:
    times = image_times(from_zero(numbers, folder, settings), folder, settings, mri=True)
    return Track(times, parts, Axes.of(folder, settings, y="down"), contours=True)
