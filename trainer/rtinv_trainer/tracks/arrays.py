"""NumPy arrays of (frames, points, 2): the tongue in an .npy, or any parts by name in an .npz."""

from pathlib import Path

import numpy as np

from rtinv.arrays import load_arrays
from rtinv.errors import RtinvError
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, gathered, image_times, numbered


def read(path: Path, settings: Settings) -> Track:
    parts = {name: values for name, values in load_arrays(path).items() if name in (settings.parts or [name])}
    frames = max((len(points) for points in parts.values() if points.ndim), default=0)
    for name, points in parts.items():
        if points.ndim != 3 or points.shape[::2] != (frames, 2) or not points.size:
            raise RtinvError(f"{path} has a {name} of shape {points.shape}; ({frames}, points, 2) is needed")
    if settings.channels and parts:
        parts = gathered(path, numbered(np.concatenate(list(parts.values()), axis=1)), settings)
    if settings.order == "yx":
        parts = {name: points[..., ::-1] for name, points in parts.items()}
    times = image_times(np.arange(frames), path, settings, mri=not settings.sensors)
    return Track(times, parts, Axes.of(path, settings), contours=not settings.sensors)
