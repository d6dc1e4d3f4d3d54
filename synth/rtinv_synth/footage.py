"""One or more movies of a speaker, pooled in memory and made comparable."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rtinv.errors import RtinvError
from rtinv_synth.conforming import Conformer
from rtinv_synth.movies import Movie

MOST_PIXELS = 1 << 29  # of all frames together
_SAMPLE_FRAMES = 128


class Footage(NamedTuple):
    frames: np.ndarray  # (n, rows, columns) float32
    movies: Sequence[Movie]
    stretches: list[slice]  # each movie's frames

    @property
    def lengths(self) -> list[int]:
        return [stretch.stop - stretch.start for stretch in self.stretches]

    def source(self, frame: int) -> tuple[Movie, int]:
        """The movie that a pooled frame is from, and its number there."""
        return next((m, frame - s.start) for m, s in zip(self.movies, self.stretches, strict=True) if frame < s.stop)


def pool(movies: Sequence[Movie], *, steady: bool = True) -> Footage:
    """The movies end to end in the same tones, with edges of noise blacked out; if `steady`, with the head in place."""
    frames, stretches = _loaded(movies)
    samples = [spread_sample([frames[stretch]]) for stretch in stretches]
    picture = np.all([_picture(sample) for sample in samples], axis=0)
    # What one export has clipped cannot be restored, so that one sets the tones.
    reference = picture * max(samples, key=lambda sample: np.isin(sample, [sample.min(), sample.max()]).mean())
    for stretch, sample in zip(stretches, samples, strict=True):
        conform = Conformer(sample, reference, steady=steady)
        for frame in frames[stretch]:
            frame[:] = conform(frame) * picture
    return Footage(frames, movies, stretches)


def spread_sample(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """A few hundred evenly spaced frames of a movie of any length."""
    kept: list[np.ndarray] = []
    stride = 1
    for number, frame in enumerate(frame for block in blocks for frame in block):
        if number % stride == 0:
            kept.append(frame.copy())
        if len(kept) > 2 * _SAMPLE_FRAMES:
            kept, stride = kept[::2], 2 * stride
    return np.array(kept)


def _loaded(movies: Sequence[Movie]) -> tuple[np.ndarray, list[slice]]:
    blocks, stretches, count = [], [], 0
    for movie in movies:
        if movie.shape != movies[0].shape:
            raise RtinvError(f"{movie.path} has frames of {movie.shape}, but {movies[0].path} of {movies[0].shape}")
        start = count
        for block in movie.blocks():
            blocks.append(block)
            count += len(block)
            if count * block[0].size > MOST_PIXELS:
                raise RtinvError(f"with {movie.path} the frames pass the limit of {MOST_PIXELS:,} pixels in all")
        stretches.append(slice(start, count))
    return np.concatenate(blocks), stretches


def _picture(frames: np.ndarray) -> np.ndarray:
    """(rows, columns), false along an edge that a recorder filled with loud noise."""
    change = frames - frames.mean(axis=0)
    return np.outer(_between_noise(change), _between_noise(change.mT))


def _between_noise(change: np.ndarray) -> np.ndarray:
    power = np.square(change).mean(axis=0)
    loud = np.median(power, axis=1) > 25 * np.median(power[power > 0] if power.any() else 0)
    unlike_neighbours = (change[..., 1:] * change[..., :-1]).mean(axis=(0, 2)) < 0.2 * power.mean(axis=1)
    noise = loud & unlike_neighbours
    return ~(np.logical_and.accumulate(noise) | np.logical_and.accumulate(noise[::-1])[::-1])
