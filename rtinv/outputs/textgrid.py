"""The phones that a model hears, as a Praat TextGrid."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
from praatio import textgrid

from rtinv.frames import SPEAKING, Frames
from rtinv.model import Model
from rtinv.units import FRAME_RATE

_SILENCE = "sil"
_SHORTEST_FRAMES = 3  # a briefer label is the model wavering, and joins the interval before it


def write_textgrid(path: Path, model: Model, runs: Iterable[Frames]) -> None:
    labels = (label for frames in runs for label in _labels(frames))
    starts: list[tuple[float, str]] = []
    count = 0
    for label, run in groupby(labels):
        length = sum(1 for _ in run)
        if not starts or (length >= _SHORTEST_FRAMES and label != starts[-1][1]):
            starts.append((max(count - 0.5, 0) / FRAME_RATE, label))  # a frame's time is its centre
        count += length
    end = (count - 0.5) / FRAME_RATE
    stops = [*(start for start, _ in starts[1:]), end]
    intervals = [(start, stop, label) for (start, label), stop in zip(starts, stops, strict=True) if label]
    grid = textgrid.Textgrid(0, end)
    grid.addTier(textgrid.IntervalTier("phones", intervals, 0, end))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _labels(frames: Frames) -> list[str]:
    phones = np.full(len(frames), "") if frames.phone is None else frames.phone
    return np.where((frames.speech > SPEAKING) & (phones != _SILENCE), phones, "").tolist()
