"""Sensor positions from a Carstens AG501 articulograph."""

import re
from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, float_rows, gathered, numbered

_HEADER = re.compile(
    rb"AG50xDATA_V\d+\s+(\d{1,8})\s.*?NumberOfChannels=([1-9]\d?)\s.*?SamplingFrequencyHz=([1-9]\d{0,4})", re.DOTALL
)
_VALUES = 7  # x, y, z, two angles, the fit's error, and a spare
_MIDSAGITTAL = [0, 2]


def read(path: Path, settings: Settings) -> Track:
    data = path.read_bytes()
    if not (header := _HEADER.match(data[:4096])):
        raise RtinvError(f"{path} does not start with the header of an AG501 position file")
    start, channels, rate = map(int, header.groups())
    positions = float_rows(path, data[start:], "<f4", channels * _VALUES).reshape(-1, channels, _VALUES)
    positions[~positions[..., :3].any(2)] = np.nan  # an idle channel is all zeros
    parts = gathered(path, numbered(positions[..., _MIDSAGITTAL]), settings)
    return Track(np.arange(len(positions)) / rate, parts, Axes.of(path, settings, scale=1))
