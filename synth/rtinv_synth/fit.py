"""From a speaker's movies and static volumes to a basis, after Strauch and Serrurier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nibabel.affines import voxel_sizes

from rtinv.basis.basis import Basis, quantised
from rtinv.basis.drive import Drive
from rtinv.errors import RtinvError
from rtinv.model import Model, load
from rtinv_synth import scores
from rtinv_synth.alignment import Plane, align
from rtinv_synth.contours import Contours, complete, heard_contours, read_contours, tracked_contours
from rtinv_synth.driving import FEWEST_FRAMES, Learner
from rtinv_synth.footage import Footage, pool, spread_sample
from rtinv_synth.movies import Movie
from rtinv_synth.pairing import assign, chance_similarities, compare
from rtinv_synth.postures import agreement, contour_similarities
from rtinv_synth.reconstruction import Reduced
from rtinv_synth.registration import Registration, deviation, register
from rtinv_synth.report import Live, Pair, Report
from rtinv_synth.volumes import read_volumes

LEAST_RECOVERED_PERCENT = 30
_POOR_PERCENTILE = 95  # of the similarities that pairs reach by chance
_REMEDIES = {
    "audio": "check --offset and --fps, use a movie with clearer sound or a model adapted to it, or give --contours",
    "tracker": "check that each file of --contours belongs to its movie, or pool more movies",
}


@dataclass(frozen=True)
class Options:
    contours: Sequence[Path] = ()  # a tracker's, for each movie
    volume_contours: Path | None = None  # with both, volumes are matched by contour
    match_by_image: bool = False  # even so
    pins: Sequence[tuple[str, int]] = ()  # a volume's name, and its key frame
    plane: Plane | None = None
    pixel_mm: float | None = None
    facing: str | None = None
    model: Path | None = None  # that inverts the movies' sound


class Fit(NamedTuple):
    basis: Basis
    report: Report
    registration: Registration
    mask: np.ndarray  # on the midsagittal slice


def fit(
    movies: Sequence[Movie],
    folder: Path,
    options: Options | None = None,
    tell: Callable[[str], object] = lambda _: None,
) -> Fit:
    """`tell` hears of each step as it begins. A failed registration, or pairs no better than chance, raise."""
    options = options or Options()
    _check(movies, options)
    model = load(options.model)

    tell("Reading")
    volumes = read_volumes(folder)
    # A tracker's contours belong to the pixels where they are, so those movies are not moved.
    footage, names = pool(movies, steady=not options.contours), tuple(volumes)
    frames = footage.frames
    if len(frames) < len(names):
        raise RtinvError(f"{len(names)} volumes need as many movie frames at least, but there are {len(frames)}")
    pins = _pins(options.pins, names, len(frames))
    tracked = tracked_contours(footage, options.contours) if options.contours else None
    drawn = read_contours(options.volume_contours, len(names), str(folder)) if options.volume_contours else None

    tell("Aligning the volumes")
    aligned = align(list(volumes.values()), options.plane)
    slices, voxel_mm = aligned.volumes[..., aligned.volumes.shape[3] // 2], tuple(voxel_sizes(aligned.affine))

    tell("Registering the movie")
    motion = deviation(spread_sample([frames]))
    pixel_mm = (options.pixel_mm,) * 2 if options.pixel_mm else movies[0].pixel_mm
    registration = register(frames.mean(axis=0), motion, slices.mean(axis=0), voxel_mm, pixel_mm, options.facing)

    tell("Pairing volumes with frames")
    comparison = compare(frames, motion, slices, voxel_mm, registration)
    similarities, by_chance = comparison.similarities(), chance_similarities(comparison)
    by_contour = None if options.match_by_image or not (drawn and tracked) else contour_similarities(drawn, tracked)
    key_frames = assign(similarities if by_contour is None else by_contour, pins)
    paired = similarities[np.arange(len(names)), key_frames]
    poor = paired <= np.percentile(by_chance, _POOR_PERCENTILE)

    tell("Reconstructing")
    reduced = Reduced.of(frames, frames[key_frames])
    weights = reduced.weights()
    jaccard, similarity_by_chance = scores.jaccard(comparison, weights), scores.chance(by_chance.mean(axis=1))
    searched = [volume for volume in range(len(names)) if by_contour is None and volume not in pins]
    scores.require_better_than_chance(jaccard, paired[searched], by_chance[:, searched])

    tell("Learning live weights")
    drive, live = _live(footage, tracked, key_frames, model)

    sources = [footage.source(int(frame)) for frame in key_frames]
    report = Report(
        key_frames=key_frames.tolist(),
        pairs=[
            Pair(names[i], movie.name, frame, float(paired[i]), bool(poor[i]), i in pins, aligned.moved_mm[i])
            for i, (movie, frame) in enumerate(sources)
        ],
        matched_by="image" if by_contour is None else "contour",
        similarity=float(paired.mean()),
        similarity_by_chance=similarity_by_chance,
        accuracy=scores.accuracy(frames, reduced, weights),
        jaccard=jaccard,
        contour_correlations=agreement(drawn, tracked, key_frames) if drawn and tracked else None,
        registration={name: getattr(registration, name) for name in ("likeness", "pixel_mm", "facing")},
        midsagittal=aligned.plane._asdict(),
        live=live,
    )
    basis = Basis(*quantised(aligned.volumes), aligned.affine, names, drive, frames[key_frames])
    return Fit(basis, report, registration, comparison.mask)


def _check(movies: Sequence[Movie], options: Options) -> None:
    """What can be refused before any work."""
    if options.volume_contours and not options.contours:
        raise RtinvError("--volume-contours are compared with the movie's, so --contours is needed too")
    if options.pixel_mm is not None and not 0.05 <= options.pixel_mm <= 20:
        raise RtinvError(f"--pixel-mm must be from 0.05 to 20, not {options.pixel_mm}")
    for movie in movies:
        if movie.audio and not options.contours:
            movie.needed_fps()


def _pins(pins: Sequence[tuple[str, int]], names: Sequence[str], frames: int) -> dict[int, int]:
    """By volume number. A name may leave out its suffixes."""
    numbered = {}
    for name, frame in pins:
        matches = [i for i, known in enumerate(names) if known == name or known.startswith(f"{name}.")]
        if len(matches) != 1:
            raise RtinvError(f"--pin {name} must name one volume, such as {names[0]}")
        if not 0 <= frame < frames:
            raise RtinvError(f"--pin {name}={frame}: the frames are 0 to {frames - 1}")
        numbered[matches[0]] = frame
    if len(set(numbered.values())) < len(pins):
        raise RtinvError("--pin gives two volumes one frame, or one volume two")
    return numbered


def _live(footage: Footage, tracked: Contours | None, keys: np.ndarray, model: Model) -> tuple[Drive | None, Live]:
    if not tracked and not any(movie.audio for movie in footage.movies):
        return None, Live(advice="the movie has no sound and no contours; give --audio or --contours")
    source, contours = ("tracker", tracked) if tracked else ("audio", heard_contours(footage, model))
    if (count := np.delete(complete(contours), keys).sum()) < FEWEST_FRAMES:
        cause = f"only {count} frames besides the key frames have contours, and {FEWEST_FRAMES} are needed"
        return None, Live(source, advice=f"{cause}; {_REMEDIES[source]}")

    learner = Learner(footage, contours, keys, "" if tracked else model.identity)
    recovered = learner.held_out_gain().recovered
    if not recovered >= LEAST_RECOVERED_PERCENT:
        cause = f"under {LEAST_RECOVERED_PERCENT}% the volume would hardly follow speech"
        return None, Live(source, recovered, advice=f"{cause}; {_REMEDIES[source]}")
    drive, advice = learner.drive(), ""
    try:
        drive.check_suits(model)
    except RtinvError as error:
        advice = str(error)
    return drive, Live(source, recovered, True, advice)
