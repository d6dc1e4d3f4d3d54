"""Draws outlines as text, in Braille dots."""

from collections.abc import Iterable

import numpy as np

_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])  # by row and column of a character
_BLANK = 0x2800
_LEFT_MM, _TOP_MM, _WIDTH_MM, _HEIGHT_MM = -100.0, 36.0, 126.0, 88.0


def sketch(outlines: Iterable[np.ndarray], columns: int, lines: int) -> str:
    """Outlines (points, 2) of the bundled anatomy, as large as fits."""
    dots_per_mm = min(2 * columns / _WIDTH_MM, 4 * lines / _HEIGHT_MM)
    dots = np.zeros((4 * lines, 2 * columns), bool)
    for outline in outlines:
        corners = (outline - (_LEFT_MM, _TOP_MM)) * (dots_per_mm, -dots_per_mm)
        steps = 2 + int(np.abs(np.diff(corners, axis=0)).max())
        x, y = np.linspace(corners[:-1], corners[1:], steps).reshape(-1, 2).round().astype(int).T
        inside = (x >= 0) & (x < dots.shape[1]) & (y >= 0) & (y < dots.shape[0])
        dots[y[inside], x[inside]] = True
    characters = _BLANK + np.einsum("lrcd,rd->lc", dots.reshape(lines, 4, columns, 2), _DOT_BITS)
    return "\n".join("".join(map(chr, line)).replace(chr(_BLANK), " ").rstrip() for line in characters)
