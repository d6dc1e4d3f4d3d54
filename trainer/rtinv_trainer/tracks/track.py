"""What every reader gives."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.tables import plain
from rtinv_trainer.tracks.settings import Settings


@dataclass(frozen=True)
class Axes:
    """How a file's coordinates become mm, x forward and y up."""

    scale: float = 1.0
    x: str = "forward"
    y: str = "up"

    @classmethod
    def of(
        cls, path: Path, settings: Settings, scale: float | None = None, x: str | None = None, y: str | None = None
    ) -> "Axes":
        """What the user says, or else what the format does. What neither says is asked for."""
        known: dict[str, Any] = {"scale": scale, "x": x, "y": y}
        return cls(*(getattr(settings, name) or value or settings.needed(name, path) for name, value in known.items()))

    def to_mm(self, points: np.ndarray) -> np.ndarray:
        return points * [self.scale * (1 if self.x == "forward" else -1), self.scale * (1 if self.y == "up" else -1)]


@dataclass(frozen=True)
class Track:
    times: np.ndarray  # (n,) seconds
    parts: Mapping[str, np.ndarray]  # (n, points, 2) in the file's units; NaN where lost, or beyond a contour's end
    axes: Axes
    contours: bool = False  # rather than sensors
    start_s: float = 0.0  # where time 0 lies in the audio, as far as the files say


def image_times(frames: np.ndarray, path: Path, settings: Settings, *, mri: bool) -> np.ndarray:
    """The middle of each image's exposure, for frames counted from 0."""
    period = 1 / settings.needed("rate", path)
    usual_exposure = period if mri else 0.0
    return frames * period + (usual_exposure if settings.exposure_ms is None else settings.exposure_ms / 1000) / 2


def from_zero(numbers: Sequence[int], path: Path, settings: Settings) -> np.ndarray:
    """Frame numbers that start at 0 or 1, or else where the user says."""
    evident = settings.first_frame is None and min(numbers) in (0, 1)
    return np.array(numbers) - (min(numbers) if evident else settings.needed("first_frame", path))


def stacked(contours: Sequence[np.ndarray]) -> np.ndarray:
    """Contours of any lengths as (n, points, 2), filled up with NaN."""
    points = np.full((len(contours), max(2, *map(len, contours)), 2), np.nan)
    for row, contour in zip(points, contours, strict=True):
        row[: len(contour)] = contour
    return points


def numbered(points: np.ndarray) -> dict[str, np.ndarray]:
    """(n, channels, 2) as channels that are named by their number, from 1."""
    return {str(number): channel for number, channel in enumerate(points.swapaxes(0, 1), 1)}


def numbered_parts(names: Sequence[str]) -> dict[str, list[str]]:
    """Names that differ only by a trailing number are one part, highest number first."""
    parts = defaultdict(list)
    for name in names:
        part, number = re.findall(r"^(.+?)_?(\d*)$", name)[0]
        parts[part].append((int(number or 0), name))
    return {part: [name for _, name in sorted(sensors, reverse=True)] for part, sensors in parts.items()}


def gathered(
    path: Path, points: Mapping[str, np.ndarray], settings: Settings, usual: Mapping[str, Sequence[str]] | None = None
) -> dict[str, np.ndarray]:
    """Named points, each (n, 2), as the parts that the user names, or else the format's `usual` ones."""
    named = {plain(name): values for name, values in points.items()}
    parts = {}
    for part, channels in (settings.channels or usual or settings.needed("channels", path)).items():
        names = [plain(name) for channel in channels for name in _spelled_out(str(channel))]
        if missing := [name for name in names if name not in named]:
            raise RtinvError(f"{path} has no channel {missing[0]}; it has: {', '.join(list(points)[:40])}")
        parts[part] = np.stack([named[name] for name in names], axis=1)
    return parts


def _spelled_out(channel: str) -> list[str]:
    """`3-1` is 3, 2, 1."""
    if not (ends := re.fullmatch(r"(\d{1,4})-(\d{1,4})", channel)):
        return [channel]
    first, last = map(int, ends.groups())
    step = 1 if first <= last else -1
    return [str(number) for number in range(first, last + step, step)]


def float_rows(path: Path, data: bytes, kind: str, width: int) -> np.ndarray:
    """Binary values of this NumPy type as (rows, width)."""
    if not data or len(data) % (np.dtype(kind).itemsize * width):
        raise RtinvError(f"{path} is cut short, or does not have {width} values in each frame")
    return np.frombuffer(data, kind).reshape(-1, width).astype(float)
