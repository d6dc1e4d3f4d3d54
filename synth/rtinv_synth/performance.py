"""The weights of a movie, a recording or a sound, a frame at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtinv.audio.decode import AudioFile
from rtinv.audio.recorded import RecordedAudio
from rtinv.basis import Basis
from rtinv.basis.drive import Tracker
from rtinv.errors import RtinvError
from rtinv.hdf5_files import is_hdf5, open_hdf5
from rtinv.model import Model
from rtinv.units import FRAME_RATE
from rtinv_synth.conforming import Conformer
from rtinv_synth.footage import spread_sample
from rtinv_synth.movies import Movie, is_movie, open_movie
from rtinv_synth.reading import reading
from rtinv_synth.reconstruction import Reduced

_BLOCK_FRAMES = 1000
_LONGEST_GAP_FRAMES = 3600 * FRAME_RATE


class Performance(NamedTuple):
    weights: Iterator[np.ndarray]  # each (volumes,), evenly spaced in time
    fps: float
    start_s: float  # of the first frame, in the sound
    sound: Callable[[], AudioFile | RecordedAudio] | None  # opens it


def of_file(
    basis: Basis,
    path: Path,
    model: Model,
    *,
    from_sound: bool = False,
    audio: Path | None = None,
    fps: float | None = None,
    offset_ms: float | None = None,
) -> Performance:
    """Whichever of the three the file is. With `from_sound`, a video's pictures are ignored."""
    recording = is_hdf5(path)
    if not recording and not from_sound and is_movie(path):
        return of_movie(basis, open_movie(path, audio=audio, fps=fps, offset_ms=offset_ms))
    if (audio, fps, offset_ms) != (None, None, None):
        raise RtinvError(f"--audio, --fps and --offset describe a movie, but {path} is not read as one")
    return of_recording(basis, model, path) if recording else of_sound(basis, model, path)


def of_movie(basis: Basis, movie: Movie) -> Performance:
    """The published weights, from the pixels."""
    keys = basis.key_images
    if keys is None:
        raise RtinvError("this basis was not fitted to a movie, so it follows sound alone; give --from-sound")
    if movie.shape != keys.shape[1:]:
        raise RtinvError(f"{movie.path} has frames of {movie.shape}, but the basis was fitted to {keys.shape[1:]}")

    def weights() -> Iterator[np.ndarray]:
        blocks, known = movie.blocks(), {key.tobytes() for key in keys}
        if not any(frame.tobytes() in known for block in movie.blocks() for frame in block):  # not the fitted movie
            conform = Conformer(spread_sample(movie.blocks()), keys)
            blocks = (np.array([conform(frame) for frame in block]) for block in blocks)
        for block in blocks:
            yield from Reduced.of(block, keys).weights()

    sound = partial(AudioFile, movie.audio) if movie.audio else None
    return Performance(weights(), movie.needed_fps(), float(movie.times(1)[0]), sound)


def of_sound(basis: Basis, model: Model, path: Path) -> Performance:
    """The weights that `rtinv live` would give."""
    runs = map(basis.tracker(model), model.invert_file(path, model.description.lookahead_ms))
    return Performance(chain.from_iterable(runs), FRAME_RATE, 0.0, partial(AudioFile, path))


def of_recording(basis: Basis, model: Model, path: Path) -> Performance:
    """From the stored contours, which must be this model's."""
    tracker = basis.tracker(model)
    with open_hdf5(path, "recording") as file, reading(path, "a whole recording"):
        if (made_by := file.attrs["model"]) != model.identity:
            raise RtinvError(f"{path} was made with the model {made_by}, not {model.identity}; give that with --model")
        start_s, sound = float(file["time"][0]), partial(RecordedAudio, path) if "audio" in file else None
    return Performance(_recorded(path, tracker, list(model.description.parts)), FRAME_RATE, start_s, sound)


def _recorded(path: Path, tracker: Tracker, parts: list[str]) -> Iterator[np.ndarray]:
    """A frame stands in for any that were lost before it, so that the rest keep their time."""
    with open_hdf5(path, "recording") as file, reading(path, "a whole recording"):
        count, last = min(len(file[name]) for name in ("time", *parts)), file["time"][0] - 1 / FRAME_RATE
        for start in range(0, count, _BLOCK_FRAMES):
            block = slice(start, min(start + _BLOCK_FRAMES, count))
            times = file["time"][block]
            spans, last = np.rint(np.diff(times, prepend=last) * FRAME_RATE), times[-1]
            if not ((spans >= 1) & (spans <= _LONGEST_GAP_FRAMES)).all():
                raise RtinvError(f"{path} has times that go back, or skip more than an hour")
            weights = tracker.of_contours({name: file[name][block] for name in parts})
            yield from chain.from_iterable(map(repeat, weights, spans.astype(int)))
