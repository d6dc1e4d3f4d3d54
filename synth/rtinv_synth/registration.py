"""Finds where a movie lies on the volumes' midsagittal slice, whatever its pixel size, turn or handedness.

A movie's coil lights the face alone, so only the region that moves, and what lies around it, is compared.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import SimpleITK
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, ndimage

from rtinv.errors import RtinvError

MASK_THRESHOLD = 0.4  # of the smoothed MAD's peak
_FIRST_RADIUS = 0.22  # a guess at the moving region's, as a share of the picture
_REGION_BLUR = 0.45  # about the published σ, in radii of that region, for as long as the scale is unknown
_REACH = 1.35  # the radius compared, in radii of the moving region
_RADIUS = 16  # the same in samples, for the coarse search
_TURNS = np.radians(np.arange(0, 360, 7.5))
_SCALE_STEP = 1.07
_CANDIDATES = 3
_LEAST_LIKENESS = 0.6


class Registration(NamedTuple):
    to_movie: np.ndarray  # (3, 3): from (forward, up) mm on the slice to the movie's (row, column)
    likeness: float  # the correlation of the two mean images' detail

    @property
    def pixel_mm(self) -> float:
        return float(abs(np.linalg.det(self.to_movie)) ** -0.5)

    @property
    def facing(self) -> str:
        """Where the speaker looks in the movie."""
        return _facing(self.to_movie)


class Picture(NamedTuple):
    pixels: np.ndarray
    to_pixels: np.ndarray  # (3, 3), from the coordinates that it is sampled by

    def at(self, transform: np.ndarray, points: np.ndarray) -> np.ndarray:
        indices = np.moveaxis(apply_affine(self.to_pixels @ transform, points), -1, 0)
        return ndimage.map_coordinates(self.pixels, indices, order=1)

    def detail(self, scale: float) -> "Picture":
        """Edges of this size, equally strong wherever the coil is bright or dim."""
        sigmas = scale * np.linalg.norm(self.to_pixels[:2, :2], axis=1)
        pixels = np.sqrt(self.pixels / self.pixels.max())
        edges = ndimage.gaussian_filter(pixels, 0.6 * sigmas) - ndimage.gaussian_filter(pixels, 2 * sigmas)
        strength = np.sqrt(ndimage.gaussian_filter(edges**2, 3 * sigmas))
        return Picture(edges / (strength + 0.2 * strength.max()), self.to_pixels)


def deviation(frames: np.ndarray) -> np.ndarray:
    """Each pixel's median absolute deviation over time; or the mean one, if the movie is still half of the time."""
    distances = np.abs(frames - np.median(frames, axis=0))
    median = np.median(distances, axis=0)
    return median if median.any() else distances.mean(axis=0)


def register(
    movie: np.ndarray,
    motion: np.ndarray,
    slice_: np.ndarray,
    voxel_mm: tuple[float, ...],
    pixel_mm: tuple[float, ...] | None = None,
    facing: str | None = None,
) -> Registration:
    """Of the mean `movie` frame, given its `deviation`, to the volumes' mean slice."""
    spacing = np.array(pixel_mm or (1.0, 1.0))
    centre, radius = _moving_region(motion, spacing)
    step = radius / _RADIUS
    # The movie is sampled in steps from the middle of that region, and the slice in mm.
    frame = Picture(movie, from_matvec(np.diag(step / spacing), centre))
    target = Picture(slice_, np.diag([1 / voxel_mm[0], 1 / voxel_mm[1], 1]))

    field_mm = max(np.multiply(slice_.shape, voxel_mm[:2]))
    least_mm, most_mm = (0.87 * step, 1.2 * step) if pixel_mm else (0.1 * field_mm / _RADIUS, 0.9 * field_mm / _RADIUS)
    steps_mm = np.exp(np.arange(np.log(least_mm), np.log(most_mm), np.log(_SCALE_STEP)))
    steps_mm = steps_mm[(steps_mm * _RADIUS > 0.05 * field_mm) & (steps_mm * _RADIUS < field_mm)]

    def registration(to_slice: np.ndarray) -> Registration:
        return Registration(frame.to_pixels @ np.linalg.inv(to_slice), _likeness(frame, target, to_slice))

    ranked = (guess for _, guess in sorted(_search(frame, target, steps_mm), key=lambda found: -found[0]))
    allowed = (guess for guess in ranked if facing in (None, _facing(frame.to_pixels @ np.linalg.inv(guess))))
    results = [registration(_refined(frame, target, guess)) for guess in islice(allowed, _CANDIDATES)]
    best = max(results, key=lambda result: result.likeness, default=Registration(np.eye(3), 0.0))
    if not best.likeness >= _LEAST_LIKENESS:
        raise RtinvError(
            f"the movie could not be registered to the volumes (likeness {best.likeness:.2f}, below "
            f"{_LEAST_LIKENESS}); check that they show the same speaker and that the volumes' headers are right, "
            "or give --pixel-mm, --facing or --midsagittal"
        )
    return best


def _moving_region(motion: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, float]:
    """Its centre in pixels, and the radius to compare, in the units of `spacing`."""
    excess = np.maximum(motion - np.median(motion), 0)  # the rest is noise
    if not excess.any():
        raise RtinvError("nothing moves in the movie")
    radius = _FIRST_RADIUS * np.sqrt(motion.size * spacing.prod())
    for _ in range(3):  # toward the region's own size, however much of the picture is empty
        blurred = ndimage.gaussian_filter(excess, _REGION_BLUR * radius / spacing, mode="constant")
        region = blurred > MASK_THRESHOLD * blurred.max()
        radius = np.sqrt(region.sum() * spacing.prod() / np.pi)
    return np.array(ndimage.center_of_mass(region)), _REACH * radius


def grid_mm(shape: tuple[int, ...], steps_mm: tuple[float, ...]) -> np.ndarray:
    """(*shape, 2): the place of each sample of a slice."""
    return np.moveaxis(np.indices(shape), 0, -1) * steps_mm[:2]


def turn_by(radians: float) -> np.ndarray:
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


def _square(radius: int, step: float = 1.0) -> np.ndarray:
    return np.moveaxis(np.mgrid[-radius : radius + 1, -radius : radius + 1], 0, -1) * step


def _search(frame: Picture, target: Picture, steps_mm: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """For each scale and turn, the best place by normalised cross-correlation, as a transform from frame to slice."""
    square, detail = _square(_RADIUS), frame.detail(1.0)
    disc = (np.linalg.norm(square, axis=-1) <= _RADIUS).astype(np.float32)
    turns = [turn_by(radians) * [1, hand] for radians in _TURNS for hand in (1, -1)]
    templates = np.array([disc * detail.at(from_matvec(turn.T), square) for turn in turns])
    templates /= np.linalg.norm(templates, axis=(1, 2), keepdims=True) + 1e-9

    for step_mm in steps_mm:
        size = (np.array(target.pixels.shape) / np.diag(target.to_pixels)[:2] / step_mm).astype(int) + 1
        places = grid_mm(tuple(size), (step_mm, step_mm))
        image = target.detail(step_mm).at(np.eye(3), places)
        energy = _correlated(image**2, disc[None])
        scores = _correlated(image, templates) / np.sqrt(np.maximum(energy, 0.25 * energy.max()))
        for turn, score in zip(turns, scores, strict=True):
            yield score.max(), from_matvec(step_mm * turn, places.reshape(-1, 2)[score.argmax()])


def _correlated(image: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """(templates, *image.shape), with each template's centre on each pixel."""
    size = [fft.next_fast_len(side + _RADIUS, real=True) for side in image.shape]
    size = np.maximum(size, 2 * _RADIUS + 1).tolist()
    full = fft.irfft2(fft.rfft2(image, size) * fft.rfft2(templates[:, ::-1, ::-1], size), size)
    return full[:, _RADIUS : _RADIUS + image.shape[0], _RADIUS : _RADIUS + image.shape[1]]


def _refined(frame: Picture, target: Picture, guess: np.ndarray) -> np.ndarray:
    """The published step: affine, by Mattes mutual information and a (1+1) evolutionary optimiser."""

    def image(pixels: np.ndarray) -> SimpleITK.Image:
        result = SimpleITK.GetImageFromArray(pixels.T)
        result.SetSpacing((0.5, 0.5))
        result.SetOrigin((-(len(pixels) // 2) / 2,) * 2)
        return result

    inner, outer = _square(2 * _RADIUS, 0.5), _square(3 * _RADIUS, 0.5)
    method, transform = SimpleITK.ImageRegistrationMethod(), SimpleITK.AffineTransform(2)
    method.SetNumberOfWorkUnits(1)  # so small a job is slower on threads, and would not repeat exactly
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricFixedMask(image((np.linalg.norm(inner, axis=-1) <= _RADIUS).astype(np.uint8)))
    method.SetInterpolator(SimpleITK.sitkLinear)
    method.SetOptimizerAsOnePlusOneEvolutionary(300, epsilon=0.02, initialRadius=0.3, growthFactor=1.15, seed=1)
    method.SetOptimizerScales([_RADIUS / 2] * 4 + [1.0] * 2)
    method.SetInitialTransform(transform, inPlace=True)
    fixed = frame.detail(0.7).at(np.eye(3), inner)
    moving = target.detail(0.7 * _step_mm(guess)).at(guess, outer)
    try:
        method.Execute(image(fixed), image(moving))
    except RuntimeError:  # one of them is blank there
        return guess
    return guess @ from_matvec(np.reshape(transform.GetMatrix(), (2, 2)), transform.GetTranslation())


def _likeness(frame: Picture, target: Picture, to_slice: np.ndarray) -> float:
    square = _square(_RADIUS)
    disc = square[np.linalg.norm(square, axis=-1) <= _RADIUS]
    ours, theirs = frame.detail(1.0).at(np.eye(3), disc), target.detail(_step_mm(to_slice)).at(to_slice, disc)
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9))


def _step_mm(to_slice: np.ndarray) -> float:
    return float(np.sqrt(abs(np.linalg.det(to_slice))))


def _facing(to_movie: np.ndarray) -> str:
    down, right = to_movie[:2, 0]
    return ("right" if right > 0 else "left") if abs(right) > abs(down) else ("down" if down > 0 else "up")
