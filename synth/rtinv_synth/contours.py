"""The contours of a movie's frames or of the volumes: part -> (n, points, 2) in mm, NaN where one is lost."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from scipy.interpolate import interp1d

from rtinv.arrays import load_arrays
from rtinv.errors import RtinvError
from rtinv.frames import Frames, Layout
from rtinv.geometry import evenly_spaced
from rtinv.hdf5_files import is_hdf5, open_hdf5
from rtinv.matlab_files import load_matlab
from rtinv.model import Model
from rtinv.units import FRAME_RATE
from rtinv_synth.footage import Footage
from rtinv_synth.movies import Movie
from rtinv_synth.reading import reading

Contours = dict[str, np.ndarray]

_KIND = "a file of contours (a corpus, .npz, .npy or a USC-TIMIT annotation)"
_MOST_POINTS = 1000
_TIMIT_PARTS = {"upper": "contour1", "lower": "contour2", "pharynx": "contour3"}
_TIMIT_PIXEL_MM, _TIMIT_POINTS = 2.9, 100


def read_contours(path: Path, count: int, of: str) -> Contours:
    """A file that holds one set of contours for each of `count` images."""
    with reading(path, _KIND):
        parts = _annotation(path) if path.suffix.lower() == ".mat" else load_arrays(path)
    for name, points in parts.items():
        if points.ndim != 3 or points.shape[::2] != (count, 2) or not 0 < points.shape[1] <= _MOST_POINTS:
            raise RtinvError(f"{path} has a {name} of shape {points.shape}, but {of} needs ({count}, points, 2)")
    if not parts or not complete(parts).any():
        raise RtinvError(f"{path} holds no complete contour")
    return parts


def tracked_contours(footage: Footage, paths: Sequence[Path]) -> Contours:
    """Of all frames, given a file for each movie."""
    runs = list(map(_tracked, paths, footage.movies, footage.lengths))
    sizes = [{name: points.shape[1] for name, points in run.items()} for run in runs]
    for path, size in zip(paths, sizes, strict=True):
        if size != sizes[0]:
            raise RtinvError(f"{path} and {paths[0]} differ in their parts or numbers of points")
    return _end_to_end(runs)


def heard_contours(footage: Footage, model: Model) -> Contours:
    """What a live stream would make of the movies' sound; NaN where there is none."""
    return _end_to_end(list(map(partial(_heard, model), footage.movies, footage.lengths)))


def complete(parts: Contours) -> np.ndarray:
    """(n,) whether an image has all its contours."""
    return np.all([np.isfinite(points).all(axis=(1, 2)) for points in parts.values()], axis=0)


def _end_to_end(runs: Sequence[Contours]) -> Contours:
    return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}


def _tracked(path: Path, movie: Movie, count: int) -> Contours:
    """From a tracker's file, or from the take of a corpus that is named like the movie."""
    if not is_hdf5(path):
        return read_contours(path, count, str(movie.path))
    with open_hdf5(path, "corpus") as file, reading(path, _KIND):
        contents = msgspec.json.decode(file["contents"][()])
        names = {name.stem for name in (movie.path, movie.audio) if name}
        spans = [take["span"] for take in contents["takes"] if take["name"].rpartition("/")[2] in names]
        if len(spans) != 1:
            raise RtinvError(f"{path} has {len(spans)} takes named like {movie.path} or its audio; one is needed")
        points = file["points"][slice(*spans[0])]
        parts = {name: points[:, part] for name, part in Layout.of(contents["parts"], ()).parts.items()}
        return _at(movie.times(count), parts)


def _heard(model: Model, movie: Movie, count: int) -> Contours:
    if not movie.audio:
        return {name: np.full((count, points, 2), np.nan) for name, points in model.description.parts.items()}
    times = movie.times(count)
    runs = []
    for frames in model.invert_file(movie.audio, model.description.lookahead_ms):
        runs.append(frames)
        if len(frames) and frames.time[-1] > times[-1]:
            break
    return _at(times, Frames.join(runs).parts)


def _at(times: np.ndarray, parts: Contours) -> Contours:
    """From 100 Hz to these times; NaN beyond the sound."""
    return {
        name: interp1d(np.arange(len(points)) / FRAME_RATE, points, axis=0, bounds_error=False)(times)
        for name, points in parts.items()
    }


def _annotation(path: Path) -> Contours:
    """IISc's outlines of USC-TIMIT: pixels of a speaker who faces left, with any number of points, or none."""
    frames = load_matlab(path, simplify_cells=True)["annotation"]
    return {
        name: -_TIMIT_PIXEL_MM
        * np.array([evenly_spaced(np.reshape(frame[field], (-1, 2)).astype(float), _TIMIT_POINTS) for frame in frames])
        for name, field in _TIMIT_PARTS.items()
    }
