"""Frames as an HDF5 recording: one top-level dataset for each attribute, readable with plain h5py."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import open_hdf5, stamp
from rtinv.frames import Frames

if TYPE_CHECKING:  # the recorder's own process has no use for Numba
    from rtinv.model import Model

_CHUNK_FRAMES, _CHUNK_SAMPLES = 50, 16_384


def attributes_of(model: "Model") -> dict[str, Any]:
    return stamp("recording") | {"model": model.identity, "parts": json.dumps(model.description.parts)}


def columns_of(frames: Frames) -> dict[str, np.ndarray]:
    columns = {"time": frames.time, **frames.parts, "speech": frames.speech, "level": frames.level}
    optional = {"phone": frames.phone, "captured": frames.captured, "weights": frames.weights}
    return columns | {name: values for name, values in optional.items() if values is not None}


def write_hdf5(path: Path, model: "Model", runs: Iterable[Frames]) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes_of(model))
        for frames in runs:
            append_columns(file, columns_of(frames))


def append_columns(file: h5py.File, columns: Mapping[str, np.ndarray]) -> None:
    for name, values in columns.items():
        stored = values.astype(h5py.string_dtype()) if values.dtype.kind == "U" else values
        _write(file, name, stored, len(file.get(name, ())), _CHUNK_FRAMES)


def write_audio(file: h5py.File, samples: np.ndarray, position: int) -> None:
    """Lost samples read as zeros, so that sample k is always at k / rate on the frames' clock."""
    _write(file, "audio", samples, position, _CHUNK_SAMPLES)


def _write(file: h5py.File, name: str, values: np.ndarray, start: int, chunk: int) -> None:
    row = values.shape[1:]
    if name not in file:
        file.create_dataset(name, (0, *row), values.dtype, maxshape=(None, *row), chunks=(chunk, *row))
    dataset = file[name]
    dataset.resize(start + len(values), axis=0)
    dataset[start:] = values


class RecordedAudio:
    """A recording's sound, read like an `AudioFile`."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self.path, self._file = path, open_hdf5(path, "recording")
        audio, rate = self._file.get("audio"), self._file.attrs.get("rate")
        if not isinstance(audio, h5py.Dataset) or audio.ndim != 1 or not isinstance(rate, np.integer):
            self.close()
            raise RtinvError(f"{path} holds no sound; only a recording made with --record does")
        if channel not in (None, 1):
            self.close()
            raise RtinvError(f"{path} has one channel")
        self._audio, self.rate = audio, int(rate)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        try:
            for start in range(0, len(self._audio), size):
                yield self._audio[start : start + size]
        except OSError as error:
            raise RtinvError(f"{self.path} is damaged or cut short") from error

    def close(self) -> None:
        self._file.close()


def describe(file: h5py.File) -> dict[str, Any]:
    """Any rtinv HDF5 file's attributes and the shapes of its top-level datasets, ready for JSON."""
    attributes = {name: np.asarray(value).tolist() for name, value in file.attrs.items()}
    return attributes | {
        "datasets": {name: item.shape for name, item in file.items() if isinstance(item, h5py.Dataset)}
    }
