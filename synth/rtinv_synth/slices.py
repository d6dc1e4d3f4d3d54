"""A movie of three slices through the volume, with its sound, as an MP4."""

from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from rtinv.basis import Basis
from rtinv.basis.blend import weighted_sum
from rtinv.outputs.mp4 import write_pictures
from rtinv_synth.performance import Performance

_HEIGHT, _GAP, _CAPTION_HEIGHT = 400, 8, 24  # pixels
_SCHEMATIC_WINDOW = (118, 148)  # grey levels about its surface, which sharpen its soft edges


def write_mp4(path: Path, basis: Basis, performance: Performance, _count: int) -> None:
    panels = _panels(basis)
    black, white = _SCHEMATIC_WINDOW if basis.schematic else (0, max(np.percentile(panels[0], 99.5), 1))
    caption = "Schematic: nobody's anatomy" if basis.schematic else "Synthesised from static volumes"
    canvas = Image.new("L", (panels.shape[2], _HEIGHT + _CAPTION_HEIGHT))
    ImageDraw.Draw(canvas).text((_GAP, _HEIGHT + 4), f"{caption}. Sagittal, coronal, axial.", 200, font_size=14)
    picture = np.array(canvas)

    def drawn(weights: np.ndarray) -> Image.Image:
        picture[:_HEIGHT] = 255 * np.clip((weighted_sum(panels, weights) - black) / (white - black), 0, 1)
        return Image.fromarray(picture)

    start_s = performance.start_s - 0.5 / performance.fps  # a frame is on show from half a frame before its time
    with closing(performance.sound()) if performance.sound else nullcontext() as sound:
        write_pictures(path, map(drawn, performance.weights), canvas.size, performance.fps, sound, start_s)


def _panels(basis: Basis) -> np.ndarray:
    """Each volume's picture, (volumes, rows, columns): the cuts cross where the midsagittal slices differ most."""
    levels, (forward_mm, up_mm, right_mm), z = basis.levels, basis.voxel_mm, basis.shape[2] // 2
    change = ndimage.gaussian_filter(levels[..., z].std(axis=0), 10 / np.array([forward_mm, up_mm]))
    x, y = np.unravel_index(change.argmax(), change.shape)
    cuts = (
        (levels[..., z].mT, up_mm, forward_mm),
        (levels[:, x], up_mm, right_mm),
        (levels[:, :, y], forward_mm, right_mm),
    )
    return np.concatenate([[_scaled(image, tall, wide) for image in cut] for cut, tall, wide in cuts], axis=2)


def _scaled(image: np.ndarray, tall_mm: float, wide_mm: float) -> np.ndarray:
    width = np.clip(_HEIGHT * image.shape[1] * wide_mm / (len(image) * tall_mm), 2, 2 * _HEIGHT)
    size = (2 * round(width / 2), _HEIGHT)  # H.264 needs even sizes
    return np.pad(np.array(Image.fromarray(image[::-1]).resize(size)), ((0, 0), (0, _GAP)))
