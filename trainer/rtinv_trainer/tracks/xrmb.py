"""Pellets of the Wisconsin X-ray Microbeam database."""

from pathlib import Path

import numpy as np

from rtinv_trainer.tables import read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, gathered

_PELLETS = ("ul", "ll", "t1", "t2", "t3", "t4", "mni", "mnm")
_PARTS = {"tongue": ["t4", "t3", "t2", "t1"], "upper_lip": ["ul"], "lower_lip": ["ll"], "jaw": ["mni"]}
_LOST = 1_000_000


def read(path: Path, settings: Settings) -> Track:
    """Rows of microseconds and micrometres."""
    rows = read_table(path).from_numbers().numbers(range(1 + 2 * len(_PELLETS)))
    positions = np.where(rows[:, 1:] == _LOST, np.nan, rows[:, 1:]).reshape(len(rows), -1, 2)
    parts = gathered(path, dict(zip(_PELLETS, positions.swapaxes(0, 1), strict=True)), settings, _PARTS)
    return Track(rows[:, 0] / 1e6, parts, Axes.of(path, settings, 0.001, "forward", "up"))
