"""A fit at a glance: the pairs, the registration and mask, and accuracy over time."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy import ndimage

from rtinv.files import written_atomically
from rtinv_synth.fit import Fit
from rtinv_synth.registration import Picture, grid_mm
from rtinv_synth.report import Report

_COLUMNS = 6
_WARNING = "#d55e00"


def draw_fit(fit: Fit, path: Path) -> None:
    basis = fit.basis
    slices = basis.levels[..., basis.shape[2] // 2]
    assert basis.key_images is not None
    grid = grid_mm(basis.shape[:2], basis.voxel_mm)
    frames = np.array([Picture(image, fit.registration.to_movie).at(np.eye(3), grid) for image in basis.key_images])

    rows = -(-len(slices) // _COLUMNS)
    figure = Figure((15, 4 + 1.6 * rows), layout="constrained")
    bands = figure.add_gridspec(2, height_ratios=[4, 1.6 * rows])
    top, bottom = figure.add_subfigure(bands[0]), figure.add_subfigure(bands[1])
    left, middle, right = top.subplots(1, 3, width_ratios=[1, 1, 2.4])
    for axes, images, title in ((left, slices, "Volumes and mask"), (middle, frames, "Movie, registered")):
        _show(axes, images.mean(axis=0), fit).set_title(title)
        axes.contour(fit.mask.T, [0.5], colors="#56b4e9")
    _draw_accuracy(right, fit.report)
    _draw_pairs(bottom, rows, slices, frames, fit)
    with written_atomically(path) as temporary:
        figure.savefig(temporary, format="png")


def _show(axes: Axes, image: np.ndarray, fit: Fit) -> Axes:
    forward_mm, up_mm, _ = fit.basis.voxel_mm
    axes.imshow(image.T, "gray", origin="lower", aspect=up_mm / forward_mm, vmin=0, vmax=np.percentile(image, 99.5))
    axes.set_axis_off()
    return axes


def _draw_accuracy(axes: Axes, report: Report) -> None:
    accuracy = report.accuracy
    axes.plot(accuracy.by_frame, linewidth=0.6, label=f"each frame (overall {accuracy.overall:.1f})")
    for label, value, style in (
        ("random key frames", accuracy.random_key_frames.mean, "--"),
        ("mean frame", accuracy.mean_frame, "-."),
        ("permuted", accuracy.permuted.mean, ":"),
    ):
        axes.axhline(value, color="0.3", linestyle=style, linewidth=1, label=f"{label} ({value:.1f})")
    for pair, frame in zip(report.pairs, report.key_frames, strict=True):
        axes.plot(frame, 100, "x" if pair.poor else ".", color=_WARNING if pair.poor else "black")
    axes.set(title="Reconstruction accuracy, with the key frames marked", xlabel="Frame", ylabel="%")
    axes.legend(loc="lower right", ncols=2, fontsize="small")


def _draw_pairs(figure: SubFigure, rows: int, slices: np.ndarray, frames: np.ndarray, fit: Fit) -> None:
    figure.suptitle("Each volume's midsagittal slice, and its key frame")
    box = (slice(None), *ndimage.find_objects(fit.mask.astype(int))[0])
    pictures = np.concatenate([images[box] / (np.percentile(images[box], 99) or 1) for images in (slices, frames)], 1)
    for number, (pair, frame) in enumerate(zip(fit.report.pairs, fit.report.key_frames, strict=True)):
        axes = _show(figure.add_subplot(rows, _COLUMNS, number + 1), pictures[number], fit)
        title = (
            f"{pair.volume[-24:]}\nframe {frame}, {pair.similarity:.2f}" + " POOR" * pair.poor + " pinned" * pair.pinned
        )
        axes.set_title(title, size="small", color=_WARNING if pair.poor else "black", parse_math=False)
