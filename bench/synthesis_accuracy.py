"""How right 3D synthesis is. Each study runs `fit` on files, as a user would."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from scipy import ndimage, signal

from bench import phantom
from bench.report import Row, data_folder
from rtinv.basis import Basis, schematic_basis
from rtinv.basis.basis import TO_RAS
from rtinv.basis.schematic import most_distinct
from rtinv.model import Model, load
from rtinv.units import RATE
from rtinv_synth.contours import tracked_contours
from rtinv_synth.driving import Gain, Learner
from rtinv_synth.fit import Fit, fit
from rtinv_synth.footage import pool
from rtinv_synth.movies import open_movie
from rtinv_synth.performance import of_movie

_VOLUMES = 30


def write_slabs(folder: Path, slices: Sequence[np.ndarray], pixel_mm: float) -> Path:
    """Pictures that face left, as volumes that fade to either side."""
    (folder := folder / "volumes").mkdir()
    fade = np.exp(-((np.arange(-4, 5) / 4) ** 2), dtype=np.float32)
    for number, picture in enumerate(slices):
        volume = picture[::-1, ::-1].T[..., None] * fade
        affine = TO_RAS @ np.diag([pixel_mm, pixel_mm, 3, 1])
        nibabel.save(nibabel.Nifti1Image(volume, affine), folder / f"{number:02}.nii")
    return folder


def disguised(picture: np.ndarray, zoom: float, degrees: float, shift: Sequence[float]) -> np.ndarray:
    turned = ndimage.rotate(ndimage.zoom(picture, zoom, order=1), degrees, reshape=False, order=1)
    return ndimage.shift(turned, shift, order=1)


def authors_pairs_found(data: Path, folder: Path, *, mirrored: bool = False) -> int:
    both = pool([open_movie(next(data.glob("mri/key-frames/*.avi")))]).frames
    order = np.random.default_rng(0).permutation(len(both))
    movie = np.array([disguised(frame, 0.6, 8, (4, -3)) for frame in both[order, :, :160]])
    np.save(folder / "movie.npy", movie[..., ::-1] if mirrored else movie)
    report = fit([open_movie(folder / "movie.npy")], write_slabs(folder, list(both[..., 160:]), 1.5625)).report
    return int((order[report.key_frames] == np.arange(len(both))).sum())


def with_volumes_from_another_stretch(video: Path, folder: Path) -> Fit:
    """The first two thirds are the movie. The rest gives the volumes: finer, of another contrast, and moved."""
    whole, random = open_movie(video), np.random.default_rng(0)
    movie, rest = np.split(frames := pool([whole]).frames, [2 * len(frames) // 3])
    chosen = rest[most_distinct(rest.reshape(len(rest), -1), _VOLUMES)]
    slices = [disguised(frame**0.6, 1.6, -6, random.normal([5, -4], 0.7)) for frame in chosen]
    np.save(folder / "movie.npy", movie)
    return fit([open_movie(folder / "movie.npy", audio=video, fps=whole.fps)], write_slabs(folder, slices, 1.5))


def contour_driven_gain(data: Path, speaker: str) -> float:
    """Each movie in turn is held out: it gives no key frame, and teaches nothing."""
    movies = [open_movie(path) for path in sorted(data.glob(f"mri/usc-timit/{speaker}_*.avi"))]
    footage = pool(movies, steady=False)
    contours = tracked_contours(footage, [movie.path.with_suffix(".mat") for movie in movies])
    pixels, gains = footage.frames.reshape(len(footage.frames), -1), []
    for stretch in footage.stretches:
        others = np.delete(np.arange(len(pixels)), stretch)
        learner = Learner(footage, contours, others[most_distinct(pixels[others], _VOLUMES)])
        gains.append(learner.gain(~np.isin(learner.frames, others)))
    return Gain.total(gains).recovered


def flicker(basis: Basis, model: Model) -> float:
    """The percentage of the weight that changes volume from frame to frame, in a held [ɑ] with vibrato and noise."""
    pitch = 120 * (1 + 0.01 * np.sin(2 * np.pi * 5 * np.arange(3 * RATE) / RATE))
    vowel = signal.sawtooth(2 * np.pi * np.cumsum(pitch) / RATE)
    for formant in (700, 1150, 2600):
        vowel = signal.lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi * formant / RATE), 0.98**2], vowel)
    vowel = 0.2 * vowel / np.abs(vowel).max() + np.random.default_rng(0).normal(0, 1e-3, len(vowel))
    frames = model.invert(vowel, rate=RATE, lookahead_ms=model.description.lookahead_ms)
    return float(50 * np.abs(np.diff(basis.tracker(model)(frames)[100:-10], axis=0)).sum(axis=1).mean())


def phantom_rows(folder: Path) -> Iterator[Row]:
    scan, postures = phantom.Scan.of(phantom.wandering(2000, seed=3), _VOLUMES, 2.0), phantom.wandering(600)
    scan.write(folder / "volumes")
    np.save(folder / "movie.npy", phantom.movie_of(postures))
    basis = fit([movie := open_movie(folder / "movie.npy", fps=50)], folder / "volumes").basis
    synthesis = np.array([basis.blend(weights) for weights in list(of_movie(basis, movie).weights)[::10]])
    on, off = scan.explained(basis, synthesis, postures[::10])
    yield Row("Phantom: true motion explained, on the midline", on, "%")
    yield Row("Phantom: true motion explained, 8 mm or more off it", off, "%")
    middle = scan.points_of(basis)[..., basis.shape[2] // 2, 2]
    yield Row("Phantom: largest error of the midsagittal plane", np.abs(middle).max(), "mm")


def usc_75_rows(video: Path, folder: Path) -> Iterator[Row]:
    (basis, report, *_), name = with_volumes_from_another_stretch(video, folder), video.stem
    accuracy, jaccard = report.accuracy, report.jaccard
    yield Row(f"{name}: reconstruction accuracy", accuracy.overall, "%", "≥ 97%")
    yield Row(f"{name}: the same with random key frames", accuracy.random_key_frames.mean, "%")
    yield Row(f"{name}: the same for the mean frame", accuracy.mean_frame, "%")
    yield Row(f"{name}: the same, permuted", accuracy.permuted.mean, "%")
    yield Row(f"{name}: Jaccard", jaccard.overall, "", "clearly above the next two")
    yield Row(f"{name}: the best of 100 with the volumes shuffled", jaccard.shuffled_volumes.best, "")
    yield Row(f"{name}: the best of 100 permutations", jaccard.permuted.best, "")
    yield Row(f"{name}: gain recovered by audio-driven weights", report.live.recovered_percent or 0, "%")
    if basis.drive:
        yield Row(f"{name}: weight that moves each frame in a held vowel", flicker(basis, load()), "%")


def rows() -> Iterator[Row]:
    data = data_folder()
    with TemporaryDirectory() as folder:
        yield Row("The authors' 30 pairs, found again", authors_pairs_found(data, Path(folder)), "pairs", "≥ 28")
    for video in sorted(data.glob("mri/usc-75/*.mp4")):
        with TemporaryDirectory() as folder:
            yield from usc_75_rows(video, Path(folder))
    with TemporaryDirectory() as folder:
        yield from phantom_rows(Path(folder))
    yield Row("Schematic: weight that moves each frame in a held vowel", flicker(schematic_basis(load()), load()), "%")
    gains = {speaker: contour_driven_gain(data, speaker) for speaker in ("F1", "M1")}
    for speaker, gain in gains.items():
        yield Row(f"USC-TIMIT {speaker}: gain recovered by contour-driven weights", gain, "%")
    yield Row("Their mean", sum(gains.values()) / len(gains), "%", "≥ 70%; aim for 80%")
