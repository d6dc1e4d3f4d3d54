"""Real-time movies: video, NIfTI, DICOM or NumPy, read a block of frames at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import av
import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import files_below, name_below
from rtinv_synth import dicom
from rtinv_synth.reading import is_nifti, magnitudes, open_nifti, reading

SHORTEST_SIDE, LONGEST_SIDE = 16, 2048  # pixels
_BLOCK_FRAMES = 64
_KIND = "a movie"
_SECONDS_PER_UNIT = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


@dataclass(frozen=True)
class Movie:
    path: Path
    shape: tuple[int, ...]  # (rows, columns)
    frames: Callable[[], Iterator[np.ndarray]]
    fps: float | None = None
    pixel_mm: tuple[float, ...] | None = None  # between rows, and between columns
    audio: Path | None = None
    offset_s: float = 0.0  # where the first frame begins in the audio

    @property
    def name(self) -> str:
        return name_below(self.path, self.path.parent)

    def blocks(self) -> Iterator[np.ndarray]:
        """The movie from its start, as float32 (n, rows, columns)."""
        with reading(self.path, _KIND):
            frames = self.frames()
            if not (block := list(islice(frames, _BLOCK_FRAMES))):
                raise RtinvError(f"{self.path} has no frames")
            while block:
                yield magnitudes(np.array(block))
                block = list(islice(frames, _BLOCK_FRAMES))

    def needed_fps(self) -> float:
        if self.fps is None:
            raise RtinvError(f"{self.path} does not say its frames a second; give --fps")
        return self.fps

    def times(self, count: int) -> np.ndarray:
        """The middle of each frame's exposure, in seconds of the audio."""
        return self.offset_s + (np.arange(count) + 0.5) / self.needed_fps()


def open_movie(
    path: Path, *, audio: Path | None = None, fps: float | None = None, offset_ms: float | None = None
) -> Movie:
    """A movie, of which only the header is read yet. The options stand in for what the file says."""
    if fps is not None and not 0.1 <= fps <= 1000:
        raise RtinvError(f"--fps must be from 0.1 to 1000, not {fps}")
    if offset_ms is not None and not abs(offset_ms) <= 3.6e6:
        raise RtinvError(f"--offset must be within an hour, not {offset_ms} ms")
    with reading(path, _KIND):
        movie = _reader(path)(path)
    if len(movie.shape) != 2 or not SHORTEST_SIDE <= min(movie.shape) <= max(movie.shape) <= LONGEST_SIDE:
        sizes = f"{SHORTEST_SIDE} to {LONGEST_SIDE} pixels a side"
        raise RtinvError(f"{path} has frames of {movie.shape}; a movie is (frames, rows, columns), of {sizes}")
    offset_s = (0.0 if audio else movie.offset_s) if offset_ms is None else offset_ms / 1000
    return replace(movie, audio=audio or movie.audio, fps=fps or movie.fps, offset_s=offset_s)


def is_movie(path: Path) -> bool:
    """Rather than sound alone."""
    if _reader(path) is not _video:
        return True
    with reading(path, "a movie, a recording or audio"), av.open(path, "r") as container:
        return any(not stream.disposition & av.stream.Disposition.attached_pic for stream in container.streams.video)


def _reader(path: Path) -> Callable[[Path], Movie]:
    if path.is_dir() or path.suffix.lower() in {".dcm", ".ima"}:
        return _dicom
    return _nifti if is_nifti(path) else _numpy if path.suffix.lower() == ".npy" else _video


def _video(path: Path) -> Movie:
    with av.open(path, "r") as container:
        if not container.streams.video or not container.streams.video[0].cctx:
            raise RtinvError(f"{path} has no pictures in a known format")
        video, sounds = container.streams.video[0], container.streams.audio
        width, height, fps = video.cctx.width, video.cctx.height, float(video.average_rate or 0) or None
        starts_s = [float((stream.start_time or 0) * (stream.time_base or 0)) for stream in (video, *sounds[:1])]

    def frames() -> Iterator[np.ndarray]:
        reformatter = av.video.reformatter.VideoReformatter()  # one for all, since setting one up is slow
        with av.open(path, "r") as container:
            for frame in container.decode(video=0):
                yield reformatter.reformat(frame, width, height, "gray").to_ndarray()

    return Movie(path, (height, width), frames, fps, None, path if sounds else None, starts_s[0] - starts_s[-1])


def _numpy(path: Path) -> Movie:
    frames = np.load(path, mmap_mode="r")
    return Movie(path, frames.shape[1:], lambda: iter(frames))


def _nifti(path: Path) -> Movie:
    """Two axes of space and then time. Which way is up is left to the registration."""
    image, unit_mm = open_nifti(path)
    axes = [axis for axis, size in enumerate(image.shape) if size > 1]
    if len(axes) != 3:
        raise RtinvError(f"{path} is {image.shape}; a movie has one slice and several frames")
    pixels = image.dataobj.reshape([image.shape[axis] for axis in axes])
    across, down, step = (float(image.header.get_zooms()[axis]) for axis in axes)
    step_s = step * _SECONDS_PER_UNIT.get(image.header.get_xyzt_units()[1], 1.0)
    fps = 1 / step_s if axes[-1] == 3 and step != 1 and step > 0 else None  # 1 is what a writer leaves unset
    pixel_mm = _pixel_mm(down * unit_mm, across * unit_mm)
    return Movie(path, pixels.shape[1::-1], lambda: (pixels[..., i].T for i in range(pixels.shape[2])), fps, pixel_mm)


def _dicom(path: Path) -> Movie:
    series = dicom.series_in(files_below(path) if path.is_dir() else [path])
    if len(series) != 1:
        raise RtinvError(f"{path} holds {len(series)} DICOM series; a movie is one")
    images = series[0]
    pixel_mm = _pixel_mm(*np.linalg.norm(images[0].affine[:3, 1::-1], axis=0).tolist())

    def frames() -> Iterator[np.ndarray]:
        for image in images:
            yield from image.pixels()

    return Movie(path, images[0].shape[1:], frames, dicom.movie_rate(images), pixel_mm)


def _pixel_mm(*sizes: float) -> tuple[float, ...] | None:
    return sizes if sizes != (1, 1) and all(0 < size < np.inf for size in sizes) else None
