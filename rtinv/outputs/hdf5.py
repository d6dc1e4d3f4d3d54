"""Frames as an HDF5 recording: one top-level dataset for each attribute, readable with plain h5py."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rtinv.files import stamp
from rtinv.frames import Frames
from rtinv.model import Model

_CHUNK_FRAMES = 50


def write_hdf5(path: Path, model: Model, runs: Iterable[Frames]) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update(stamp("recording"), model=model.identity, parts=json.dumps(model.description.parts))
        for frames in runs:
            columns = {"time": frames.time, **frames.parts, "speech": frames.speech, "level": frames.level}
            if (phone := frames.phone) is not None:
                columns["phone"] = phone.astype(h5py.string_dtype())
            for name, values in columns.items():
                _append(file, name, values)


def _append(file: h5py.File, name: str, values: np.ndarray) -> None:
    if name in file:
        start = len(file[name])
        file[name].resize(start + len(values), axis=0)
        file[name][start:] = values
    else:
        row = values.shape[1:]
        file.create_dataset(name, data=values, maxshape=(None, *row), chunks=(_CHUNK_FRAMES, *row))


def describe(file: h5py.File) -> dict[str, Any]:
    """Any rtinv HDF5 file's attributes and the shapes of its top-level datasets, ready for JSON."""
    attributes = {name: np.asarray(value).tolist() for name, value in file.attrs.items()}
    return attributes | {
        "datasets": {name: item.shape for name, item in file.items() if isinstance(item, h5py.Dataset)}
    }
