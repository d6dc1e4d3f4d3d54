"""Points that DeepLabCut tracked in an ultrasound video."""

import re
from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.tables import read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, gathered, image_times

_TONGUE = ("vallecula", "tongue")  # how its points' names begin
_FIRST_FRAME = re.compile(r"TimeInSecsOfFirstFrame=(\d+(?:[.,]\d+)?)")


def read(path: Path, settings: Settings) -> Track:
    names, table = read_table(path).under(lambda names: "bodyparts" in names, "`bodyparts`")
    kinds, table = table.under(lambda names: "coords" in names, "`coords`")
    columns = {key: column for column, key in enumerate(zip(names, kinds, strict=False))}
    bodyparts = [name for name, kind in columns if kind == "x"]
    wanted = [(name, kind) for name in bodyparts for kind in ("x", "y", "likelihood")]
    if missing := [key for key in wanted if key not in columns]:
        raise RtinvError(f"{path} has no column for the {missing[0][1]} of {missing[0][0]}")
    values = table.numbers([names.index("bodyparts"), *(columns[key] for key in wanted)])
    frames, tracked = values[:, 0], values[:, 1:].reshape(len(values), len(bodyparts), 3)
    tracked[tracked[..., 2] < settings.least_confidence] = np.nan

    points = dict(zip(bodyparts, tracked[..., :2].swapaxes(0, 1), strict=True))
    tongue = [name for name in bodyparts if name.startswith(_TONGUE)]
    parts = gathered(path, points, settings, {"tongue": tongue} if tongue else None)
    for part in parts.values():
        part[np.isnan(part).any((1, 2))] = np.nan  # without one of its points, a contour would be another shape
    times, axes = image_times(frames, path, settings, mri=False), Axes.of(path, settings, y="down")
    return Track(times, parts, axes, contours=True, start_s=_start_s(path, settings))


def _start_s(path: Path, settings: Settings) -> float:
    """From the take's .param file, if it is there."""
    beside = (file for file in path.parent.iterdir() if file.suffix.lower() == ".param" and file.stem in path.stem)
    param = max(beside, key=lambda file: len(file.stem), default=None)
    if param and (found := _FIRST_FRAME.search(param.read_text(encoding="utf-8", errors="replace"))):
        return float(found[1].replace(",", "."))
    settings.needed("offset_ms", path)
    return 0.0
