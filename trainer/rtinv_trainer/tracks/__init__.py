"""Readers of articulator tracks: one module for each program that writes them."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtinv.audio.decode import read_audio
from rtinv.errors import RtinvError
from rtinv.files import require_file
from rtinv_trainer.tracks import aaa, arrays, carstens, deeplabcut, est, images, matlab, sensor_table, xrmb
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Track


class Format(NamedTuple):
    read: Callable[[Path, Settings], Track]
    suffixes: tuple[str, ...]
    sign: bytes = b""  # a pattern near a file's start, which tells it from later formats with its suffix


_TABLES = (".csv", ".tsv")
FORMATS = {
    "deeplabcut": Format(deeplabcut.read, _TABLES, rb"bodyparts"),
    "aaa-polar": Format(aaa.read_polar, _TABLES, rb"values of spline"),
    "csv": Format(sensor_table.read, _TABLES, rb"time\W*_?s\b"),
    "aaa-cartesian": Format(aaa.read_cartesian, _TABLES, rb"\d:\d\d"),
    "est": Format(est.read, (".ema", ".est")),
    "xrmb": Format(xrmb.read, (".txy",)),
    "ag501": Format(carstens.read, (".pos",)),
    "matlab": Format(matlab.read, (".mat",)),
    "numpy": Format(arrays.read, (".npy", ".npz")),
    "imagej": Format(images.read_rois, (".roi",)),
    "pts": Format(images.read_landmarks, (".pts",)),
}
FRAME_SUFFIXES = (".roi", ".pts")  # each file is one frame, and their folder is the track
_SNIFFED_BYTES = 1 << 14
_ABSURD = 1e10  # in any unit; some programs mark a lost sample so


def track_suffixes(format: str | None) -> set[str]:
    """A .txt is more often a transcript, so it counts only for a format of tables that the user names."""
    if format is None:
        return {suffix for known in FORMATS.values() for suffix in known.suffixes}
    if format not in FORMATS:
        raise RtinvError(f"there is no track format {format!r}; there are: {', '.join(FORMATS)}")
    return {*FORMATS[format].suffixes, *([".txt"] if FORMATS[format].suffixes == _TABLES else [])}


def read_track(path: Path, settings: Settings) -> Track:
    """A file, or a folder of frames, in the format that is named or else evident. Its times rise."""
    if not path.is_dir():
        require_file(path)
    with np.errstate(all="ignore"):  # what is not finite is dealt with below
        track = FORMATS[settings.format or _format_of(path)].read(path, settings)
        rising = (np.diff(track.times) > 0) & (np.abs(track.times[1:]) + np.abs(track.times[:-1]) < _ABSURD)
    if len(track.times) < 2:
        raise RtinvError(f"{path} has fewer than two frames")
    if len(falls := np.flatnonzero(~rising)):
        before, after = track.times[falls[0] :][:2]
        raise RtinvError(f"{path} goes from {before:g} s to {after:g} s; times must rise, with one recording in a file")
    return replace(track, parts={name: np.where(np.abs(xy) < _ABSURD, xy, np.nan) for name, xy in track.parts.items()})


def holds_audio(track: Path) -> bool:
    return track.suffix.lower() == ".mat" and matlab.holds_audio(track)


def read_sound(path: Path, settings: Settings) -> np.ndarray:
    """At 16 kHz, from an audio file or from a track that holds its own."""
    return matlab.read_sound(path) if path.suffix.lower() == ".mat" else read_audio(path, settings.audio_channel)


def _format_of(path: Path) -> str:
    if path.is_dir():
        return "imagej" if images.files_in(path, ".roi") else "pts"
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES).lower()
    suitable = (name for name, known in FORMATS.items() if path.suffix.lower() in known.suffixes)
    return next((name for name in suitable if re.search(FORMATS[name].sign, start)), "csv")
