"""MATLAB files: sensors and audio as MVIEW keeps them, and USC SPAN's contours of real-time MRI."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import MatReadError

from rtinv.audio.channels import Mixer
from rtinv.audio.resample import resampled
from rtinv.errors import RtinvError
from rtinv.matlab_files import load_matlab
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, from_zero, gathered, image_times, stacked

_AUDIO = "audio"
_MVIEW_PARTS = {
    "tongue": ["tr", "td", "tb", "tt", "t4", "t3", "t2", "t1"],
    "upper_lip": ["ul"],
    "lower_lip": ["ll"],
    "jaw": ["jaw", "mni"],
}
_SPAN_TONGUE = 2  # its number within the first segment


@contextmanager
def variables_of(path: Path) -> Iterator[dict[str, Any]]:
    """A failure to find what is expected in them becomes an `RtinvError`."""
    try:
        variables = load_matlab(path, simplify_cells=True)
    except RtinvError:
        raise
    except (MatReadError, NotImplementedError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
        raise RtinvError(f"{path} is cut short, or is not a MATLAB file saved with -v7 or older") from error
    try:
        yield variables
    except RtinvError:
        raise
    except (LookupError, TypeError, ValueError, StopIteration) as error:
        raise RtinvError(f"{path} does not hold what is needed, as MVIEW or SPAN would save it ({error!r})") from error


def read(path: Path, settings: Settings) -> Track:
    with variables_of(path) as variables:
        if "trackdata" in variables:
            return _span_track(path, variables["trackdata"], settings)
        return _mview_track(path, _signals(variables), settings)


def holds_audio(path: Path) -> bool:
    with suppress(RtinvError), variables_of(path) as variables:
        return _AUDIO in _signals(variables)
    return False


def read_sound(path: Path) -> np.ndarray:
    with variables_of(path) as variables:
        audio = _signals(variables)[_AUDIO]
        samples, rate = np.asarray(audio["SIGNAL"], np.float32), round(audio["SRATE"])
        full_scale = 2**15 if np.abs(samples).max() > 2 else 1  # some keep 16-bit values as floats
    try:
        return resampled(Mixer(max(rate, 1)).mono(samples / full_scale), rate)
    except RtinvError as error:
        raise RtinvError(f"{path}: {error}") from error


def _signals(variables: dict[str, Any]) -> dict[str, dict[str, Any]]:
    structs = next(each for each in variables.values() if isinstance(each, list) and each and "SIGNAL" in each[0])
    return {str(struct["NAME"]).lower(): struct for struct in structs}


def _mview_track(path: Path, signals: dict[str, dict[str, Any]], settings: Settings) -> Track:
    sensors = {name: each for name, each in signals.items() if np.ndim(each["SIGNAL"]) == 2 and name != _AUDIO}
    if len(clocks := {(each["SRATE"], len(each["SIGNAL"])) for each in sensors.values()}) != 1:
        raise RtinvError(f"{path} has no sensors, or ones that differ in rate or length")
    rate, frames = clocks.pop()
    points = {name: _midsagittal(each["SIGNAL"].astype(float)) for name, each in sensors.items()}
    usual = {part: [name for name in names if name in points] for part, names in _MVIEW_PARTS.items()}
    parts = gathered(path, points, settings, {part: names for part, names in usual.items() if names})
    return Track(np.arange(frames) / rate, parts, Axes.of(path, settings, 1, "forward", "up"))


def _midsagittal(signal: np.ndarray) -> np.ndarray:
    return signal if signal.shape[1] == 2 else signal[:, [0, 2]]


def _span_track(path: Path, frames: list[dict[str, Any]], settings: Settings) -> Track:
    frames = [frame for frame in frames if isinstance(frame, dict)]  # one that was not tracked is an empty cell
    segments = [frame["contours"]["segment"][0] for frame in frames]
    tongue = stacked([segment["v"][segment["i"] == _SPAN_TONGUE] for segment in segments])
    numbers = from_zero([int(frame["frameNo"]) for frame in frames], path, settings)
    times = image_times(numbers, path, settings, mri=True)
    return Track(times, {"tongue": tongue}, Axes.of(path, settings, y="up"), contours=True)
