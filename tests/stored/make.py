"""Writes a small file of each kind whose current format version has none yet: python -m tests.stored.make

A file that is here already is never made again: it stands for those that users have kept.
"""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from rtinv.basis import Basis, save_basis
from rtinv.basis.drive import Drive
from rtinv.files import FORMAT_VERSIONS
from rtinv.frames import Frames
from rtinv.hdf5_files import new_hdf5
from rtinv.model import Model
from rtinv.model_file import Description
from rtinv.network.shape import Shape
from rtinv.network.walls import WALL_GRID
from rtinv.outputs.hdf5 import write_audio, write_hdf5
from rtinv_synth.performance import Performance
from rtinv_synth.render import render
from rtinv_trainer.corpus.file import CorpusWriter, Excerpt, Span
from rtinv_trainer.hearing import mel_filters
from tests.stored import FOLDER, PARTS, POINTS, SOUND


def model():
    description = Description(
        PARTS,
        Shape(8, 8, 4, (8,), speech_head=True),
        walls=True,
        phones=("sil", "ɑ"),
        anatomy={"palate": [(0, 5), (-30, 12)]},
        landmarks={"tip": 2},
        shapes=("sil",),
        credits="Random weights",
    )
    random = np.random.default_rng(0)
    tensors = {name: random.normal(0, 0.5, shape).round(1) for name, shape in description.tensors().items()}
    tensors |= {"mel_filters": mel_filters(), "feature_sd": np.full(39, 100), "contour_sd": np.ones((4, 2))}
    tensors |= {"contour_mean": POINTS[0], "shapes": POINTS[:1], "wall_bounds": POINTS[0] + [[[-9]], [[9]]]}
    return Model(description, tensors | {"wall_profiles": np.full((2, len(WALL_GRID)), [[20], [-80]])})


def basis():
    centre, columns = POINTS[0], (POINTS[[0, -1]] - POINTS[0]).reshape(2, -1).T
    drive = Drive(PARTS, "", centre, np.empty((0, 2)), columns, -centre.ravel() @ columns, columns.T @ columns)
    levels = np.arange(120, dtype=np.uint8).reshape(2, 5, 4, 3)
    return Basis(levels, 0.5, np.diag([1.0, 2, 3, 1]), ("a.nii", "é.nii"), drive, np.ones((2, 16, 16), np.float32))


def write_recording(path):
    parts = {"tongue": POINTS[:, :3], "jaw": POINTS[:, 3:]}
    frames = Frames.of(parts, seq=range(20), speech=0.75, level=-20, phone=["ɑ"] * 20, captured=1e9 + np.arange(20))
    write_hdf5(path, model(), [frames])
    with h5py.File(path, "r+") as file:
        file.attrs["rate"] = 16_000
        write_audio(file, SOUND, 0)


def write_corpus(path):
    with new_hdf5(path) as file:
        writer = CorpusWriter(file)
        writer.add("zoé/take", Excerpt(SOUND, POINTS, np.arange(20) // 10, np.arange(20) >= 10), [Span(5, 20)])
        writer.finish(PARTS, ["sil", "ɑ"], model().anatomy)


WRITERS = {
    "model": lambda path: model().save(path),
    "recording": write_recording,
    "corpus": write_corpus,
    "basis": lambda path: save_basis(basis(), path),
    "rendering": lambda path: render(basis(), Performance(iter(np.eye(2)), 25, 0.5, None), path),
}

if __name__ == "__main__":
    for kind, version in FORMAT_VERSIONS.items():
        name = f"{kind}-{version}.{'safetensors' if kind == 'model' else 'h5'}"
        if not (packed := FOLDER / f"{name}.gz").exists():
            with TemporaryDirectory() as folder:
                WRITERS[kind](path := Path(folder, name))
                packed.write_bytes(gzip.compress(path.read_bytes(), mtime=0))
