"""The moving head with its sound, as an MP4."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rtinv.audio.decode import AudioFile
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.outputs.figure import Figure, figure_of, placed
from rtinv.outputs.mp4 import write_pictures
from rtinv.units import FRAME_RATE

_PICTURE_RATE = 50
_SIZE = np.array([640, 512])
_OVERSAMPLING = 2  # Pillow draws no soft edges
_BACKGROUND, _CAPTION = "#fffdfa", "An estimate from the sound"
_PAINTS = {  # fill and edge
    "skin": ("#f3dcc6", "#b98d68"),
    "velum": ("#eeb3a6", "#b9776a"),
    "bone": ("#f8f0de", "#c4ae86"),
    "tooth": ("#ffffff", "#8d8779"),
    "tongue": ("#e8707f", "#a93a4d"),
    "lip": ("#dc8a85", "#a85b58"),
}


def write_movie(path: Path, model: Model, runs: Iterable[Frames], *, sound: Path, channel: int | None) -> None:
    figure = figure_of(model)
    pictures = (draw(figure, points) for points in _postures(runs))
    with AudioFile(sound, channel) as file:
        write_pictures(path, pictures, tuple(_SIZE.tolist()), _PICTURE_RATE, file)


def draw(figure: Figure, points: np.ndarray) -> Image.Image:
    """One frame's (points, 2) as a picture."""
    size, (low, high) = _SIZE * _OVERSAMPLING, np.reshape(figure.box, (2, 2))
    pixels_per_mm = (size / (high - low)).min()
    image = Image.new("RGB", tuple(size.tolist()), _BACKGROUND)
    pen, thin = ImageDraw.Draw(image), 2 * _OVERSAMPLING
    for paint, kind, vertices in figure.shapes:
        corners = size / 2 + (placed(vertices, points) - (low + high) / 2) * [pixels_per_mm, -pixels_per_mm]
        fill, edge = _PAINTS[paint]
        if kind == "area":
            outline = _rounded(_rounded(corners))
            pen.polygon(outline.ravel().tolist(), fill)
            pen.line(np.vstack([outline, outline[:1]]).ravel().tolist(), edge, thin)
        elif kind == "line":
            pen.line(corners.ravel().tolist(), edge, 2 * thin, "curve")
        else:
            for centre in corners.tolist():
                pen.circle(centre, 4 * thin, fill, edge, thin)
    pen.text((size - 10 * _OVERSAMPLING).tolist(), _CAPTION, "#555", anchor="rd", font_size=14 * _OVERSAMPLING)
    return image.reduce(_OVERSAMPLING)


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting, which tends to the curves that the page draws."""
    following = np.roll(corners, -1, axis=0)
    return np.stack([3 * corners + following, corners + 3 * following], axis=1).reshape(-1, 2) / 4


def _postures(runs: Iterable[Frames]) -> Iterator[np.ndarray]:
    for frames in runs:
        yield from frames.points[frames.seq % (FRAME_RATE // _PICTURE_RATE) == 0]
