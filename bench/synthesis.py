"""3D synthesis with 30 volumes of 160 × 160 × 80, on the weights of a real movie."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

import rtinv
from bench.report import Row, data_folder, seconds, side_by_side
from rtinv.audio.decode import read_audio
from rtinv.basis import Basis
from rtinv.basis.basis import quantised
from rtinv.basis.nnls import Solver
from rtinv.basis.schematic import most_distinct
from rtinv.model import Model
from rtinv.units import FRAME_RATE, HOP
from rtinv_synth.contours import heard_contours
from rtinv_synth.driving import Learner
from rtinv_synth.footage import pool
from rtinv_synth.movies import open_movie
from rtinv_synth.reconstruction import Reduced

_VOLUMES = (30, 160, 160, 80)


def _each(work: Callable[[Any], object], items: Sequence[Any] | np.ndarray, unit: float) -> Callable[[], float]:
    """A trial: the time for one item, in this many parts of a second."""

    def all_items() -> None:
        for item in items:
            work(item)

    return lambda: unit * seconds(all_items) / len(items)


def _live_solve(reduced: Reduced) -> Row:
    factor = np.linalg.cholesky(reduced.gram)
    theirs = list(np.ascontiguousarray(solve_triangular(factor, reduced.targets.T, lower=True).T))
    ours, peer = side_by_side(
        _each(Solver(reduced.gram).solve, list(reduced.targets[:, None]), 1e6),
        _each(partial(nnls, np.ascontiguousarray(factor.T)), theirs, 1e6),
    )
    return Row("NNLS, one live frame", ours, "µs", "≥ 3x", "scipy on the same 30 × 30 problem", peer)


def _whole_movie(frames: np.ndarray, keys: np.ndarray) -> Row:
    columns = np.ascontiguousarray(keys.reshape(len(keys), -1).T, float)
    some = frames[::40].reshape(-1, len(columns)).astype(float)  # each takes scipy as long as any other
    ours, peer = side_by_side(
        lambda: 1e6 * seconds(lambda: Reduced.of(frames, keys).weights()) / len(frames),
        _each(partial(nnls, columns), some, 1e6),
    )
    return Row("NNLS, a whole movie, for each frame", ours, "µs", "≥ 20x", "scipy on the pixels", peer)


def _blend(basis: Basis, volumes: np.ndarray, weights: np.ndarray) -> Iterator[Row]:
    by_volume = volumes.reshape(len(volumes), -1).T
    layouts = (by_volume, np.ascontiguousarray(by_volume))
    ours, *peers = side_by_side(
        _each(basis.blend, weights, 1e3), *(_each(layout.__matmul__, weights[:4], 1e3) for layout in layouts)
    )
    work = f"Blend, {np.count_nonzero(weights, axis=1).mean():.0f} of {len(volumes)} volumes in use"
    yield Row(work, ours, "ms", "≥ 5x", "NumPy's float32 H @ x, in its faster layout", min(peers))
    errors = [np.abs(basis.blend(x).ravel() - (exact := by_volume @ x)).max() / np.ptp(exact) for x in weights[::4]]
    yield Row("Blend, largest error", 100 * max(errors), "% of its range", "≤ 0.5%")


def _speech_to_volume(basis: Basis, model: Model, speech: np.ndarray) -> Row:
    stream, tracker = model.stream(), basis.tracker(model)

    def hop(samples: np.ndarray) -> None:
        for weights in tracker(stream.push(samples)):
            basis.blend(weights)

    (hop_s,) = side_by_side(_each(hop, speech.reshape(-1, HOP), 1), rounds=3)
    return Row("Speech to full volume, one thread", 1 / hop_s, "frames/s", "≥ 100 on two cores")


def rows() -> Iterator[Row]:
    video, model = next(data_folder().glob("mri/usc-75/*vcv1*.mp4")), rtinv.load()
    footage = pool([open_movie(video)])
    frames = footage.frames
    key_frames = 4 * np.array(most_distinct(frames[::4].reshape(-1, frames[0].size), _VOLUMES[0]))
    reduced = Reduced.of(frames, frames[key_frames])
    yield _live_solve(reduced)
    yield _whole_movie(frames, frames[key_frames])

    volumes = np.random.default_rng(0).random(_VOLUMES, np.float32)
    drive = Learner(footage, heard_contours(footage, model), key_frames).drive()
    basis = Basis(*quantised(volumes), np.eye(4), tuple(map(str, key_frames)), drive)
    yield from _blend(basis, volumes, reduced.weights()[::100].astype(np.float32))
    yield _speech_to_volume(basis, model, read_audio(video)[5 * FRAME_RATE * HOP :][: 3 * FRAME_RATE * HOP])
