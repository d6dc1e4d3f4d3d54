"""The moving head with its sound, as an MP4."""

import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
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
_CAPTION = "An estimate from the sound"
_LIGHT_THEME = (files("rtinv") / "web/page/colours.css").read_text(encoding="utf-8").partition("}")[0]
_COLOURS = dict(re.findall(r"--([\w-]+): (#\w+);", _LIGHT_THEME))


def write_movie(path: Path, model: Model, runs: Iterable[Frames], *, sound: Path, channel: int | None) -> None:
    figure = figure_of(model)
    pictures = (draw(figure, points) for points in _postures(runs))
    with AudioFile(sound, channel) as file:
        write_pictures(path, pictures, tuple(_SIZE.tolist()), _PICTURE_RATE, file)


def draw(figure: Figure, points: np.ndarray) -> Image.Image:
    """One frame's (points, 2) as a picture."""
    size, (low, high) = _SIZE * _OVERSAMPLING, np.reshape(figure.box, (2, 2))
    pixels_per_mm = (size / (high - low)).min()
    image = Image.new("RGB", tuple(size.tolist()), _COLOURS["card"])
    pen, thin = ImageDraw.Draw(image), 2 * _OVERSAMPLING
    for paint, kind, vertices in figure.shapes:
        corners = size / 2 + (placed(vertices, points) - (low + high) / 2) * [pixels_per_mm, -pixels_per_mm]
        fill, edge = _COLOURS[paint], _COLOURS[f"{paint}-edge"]
        if kind == "area":
            outline = _rounded(_rounded(corners))
            pen.polygon(outline.ravel().tolist(), fill)
            pen.line(np.vstack([outline, outline[:1]]).ravel().tolist(), edge, thin)
        elif kind == "line":
            pen.line(corners.ravel().tolist(), edge, 2 * thin, "curve")
        else:
            for centre in corners.tolist():
                pen.circle(centre, 4 * thin, fill, edge, thin)
    corner = (size - 10 * _OVERSAMPLING).tolist()
    pen.text(corner, _CAPTION, _COLOURS["faint"], anchor="rd", font_size=14 * _OVERSAMPLING)
    return image.reduce(_OVERSAMPLING)


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting, which tends to the curves that the page draws."""
    following = np.roll(corners, -1, axis=0)
    return np.stack([3 * corners + following, corners + 3 * following], axis=1).reshape(-1, 2) / 4


def _postures(runs: Iterable[Frames]) -> Iterator[np.ndarray]:
    for frames in runs:
        yield from frames.points[frames.seq % (FRAME_RATE // _PICTURE_RATE) == 0]
