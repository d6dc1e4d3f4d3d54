"""Frames as an HDF5 recording: one top-level dataset for each attribute, readable with plain h5py."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from rtinv.files import stamp
from rtinv.frames import Frames
from rtinv.hdf5_files import new_hdf5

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
    with new_hdf5(path) as file:
        file.attrs.update(attributes_of(model))
        for frames in runs:
            append_columns(file, columns_of(frames))


def append_columns(file: h5py.File, columns: Mapping[str, np.ndarray], chunk_frames: int = _CHUNK_FRAMES) -> None:
    for name, values in columns.items():
        stored = values.astype(h5py.string_dtype()) if values.dtype.kind == "U" else values
        _write(file, name, stored, len(file.get(name, ())), chunk_frames)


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
