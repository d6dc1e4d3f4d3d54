"""Each frame's delay as a stack of its stages. It is drawn with Pillow, which every install has."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SIZE = (1100, 520)
_LEFT, _TOP, _RIGHT, _BOTTOM = 70, 80, 760, 460
_COLOURS = ("#56b4e9", "#0072b2", "#999999", "#e69f00", "#009e73", "#cc79a7")  # Okabe and Ito's, for all eyes
_INK, _GRID = "#222222", "#dddddd"
_LINE = 28


def plot(
    time_s: np.ndarray, stages_ms: Mapping[str, np.ndarray], figures: Mapping[str, Mapping[str, Any]], note: str
) -> Image.Image:
    """The last of `stages_ms` is the total. `figures` is the summary's `stages`."""
    image = Image.new("RGB", _SIZE, "white")
    pen = ImageDraw.Draw(image)
    pen.font = ImageFont.load_default(16)
    *stages, total = stages_ms
    pen.text((_LEFT, 14), "Delay in ms from {from} to {to}".format_map(figures[total]), _INK)
    pen.text((_LEFT, 38), note, _INK)

    heights_ms, times_s = _ticks(stages_ms[total].max()), _ticks(time_s[-1] - time_s[0])
    pixels_a_ms, pixels_a_s = (_BOTTOM - _TOP) / heights_ms[-1], (_RIGHT - _LEFT) / times_s[-1]
    for ms in heights_ms:
        pen.line([(_LEFT, y := _BOTTOM - ms * pixels_a_ms), (_RIGHT, y)], _GRID)
        pen.text((_LEFT - 8, y), f"{ms:g}", _INK, anchor="rm")
    for seconds in times_s:
        pen.text((_LEFT + seconds * pixels_a_s, _BOTTOM + 8), f"{seconds:g} s", _INK, anchor="mt")

    # Of the frames that share a column of pixels, the slowest is drawn.
    columns = (_LEFT + (time_s - time_s[0]) * pixels_a_s).astype(int).tolist()
    slowest = {columns[frame]: frame for frame in np.argsort(stages_ms[total])}
    width = int(np.diff(time_s).min(initial=1) * pixels_a_s)
    edges = _BOTTOM - pixels_a_ms * np.cumsum([0 * time_s, *(stages_ms[name] for name in stages)], axis=0)
    for x, frame in slowest.items():
        for colour, low, high in zip(_COLOURS, edges[:-1, frame], edges[1:, frame], strict=True):
            pen.rectangle([x, min(low, high), x + width, low], colour)

    _draw_legend(pen, figures, dict(zip(stages, _COLOURS, strict=True)))
    return image


def _draw_legend(pen: ImageDraw.ImageDraw, figures: Mapping[str, Mapping[str, Any]], colours: dict[str, str]) -> None:
    left, columns = _RIGHT + 30, {"p50": 180, "p99": 235, "max": 290}
    for heading, offset in columns.items():
        pen.text((left + offset, _TOP), heading, _INK, anchor="rm")
    for row, name in enumerate(reversed(list(figures)), 1):
        y = _TOP + row * _LINE
        pen.rectangle([left, y - 7, left + 14, y + 7], colours.get(name, "white"))
        pen.text((left + 22, y), name, _INK, anchor="lm")
        for heading, offset in columns.items():
            pen.text((left + offset, y), f"{figures[name][f'{heading}_ms']:.1f}", _INK, anchor="rm")


def _ticks(highest: float) -> np.ndarray:
    """At most seven round numbers, from 0 to `highest` or beyond."""
    highest = max(highest, 0.01)
    decade = 10.0 ** math.floor(math.log10(highest / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if 6 * decade * factor >= highest)
    return step * np.arange(math.ceil(highest / step) + 1)
