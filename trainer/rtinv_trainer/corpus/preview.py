"""A picture and a few checks of an import, so that a mirrored or mis-scaled one is seen before training."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rtinv.files import written_atomically
from rtinv.geometry import arc_lengths
from rtinv.units import FRAME_RATE, HOP
from rtinv_trainer.corpus.file import Corpus, Span
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.plots import FIXED, MEASURED, draw_part, midsagittal, verbatim

_SENTENCES, _FRAMES_EACH, _SHOWN_FRAMES = 40, 10, 8 * FRAME_RATE
_TONGUE_MM = (8, 250)  # from two close sensors to a whole outline


def sampled_frames(corpus: Corpus) -> np.ndarray:
    """(n, points, 2), from all over the corpus."""
    sentences = sentences_of(corpus.takes)
    spread = sentences[:: 1 + len(sentences) // _SENTENCES]
    return np.concatenate([corpus.read(span).points[:: 1 + span.frames // _FRAMES_EACH] for span in spread])


def mean_shape(corpus: Corpus, frames: np.ndarray) -> dict[str, np.ndarray]:
    mean = np.ma.masked_invalid(frames).mean(0).filled(np.nan)
    return {name: mean[points] for name, points in corpus.slices.items()}


def doubts(corpus: Corpus) -> list[str]:
    """What is not as a mouth in mm, facing right and upright, would be."""
    shape = mean_shape(corpus, sampled_frames(corpus))
    tongue, upper, lower = shape["tongue"], shape.get("upper_lip"), shape.get("lower_lip")
    length = arc_lengths(tongue)[-1]
    found = []
    if len(tongue) > 1 and (length < _TONGUE_MM[0] or length > _TONGUE_MM[1]):
        found.append(f"the tongue is {length:.3g} mm long; check --scale")
    if tongue[0, 0] > tongue[-1, 0]:
        found.append(
            "the tongue's first point is in front of its last; check --x, and that --channels start at the root"
        )
    elif any(lip is not None and lip[:, 0].mean() < tongue[:, 0].mean() for lip in (upper, lower)):
        found.append("the lips are behind the tongue; check --x")
    if upper is not None and lower is not None and upper[:, 1].mean() < lower[:, 1].mean():
        found.append("the upper lip is below the lower; check --y")
    return found


def draw_preview(corpus: Corpus, path: Path) -> None:
    figure = Figure(figsize=(13, 5.5), layout="constrained")
    axes = figure.subplot_mosaic([["shapes", "sound"], ["shapes", "height"]])
    _draw_shapes(axes["shapes"], corpus)
    _draw_timing(axes["sound"], axes["height"], corpus)
    with written_atomically(path) as temporary:
        figure.savefig(temporary, format="png", dpi=100)


def _draw_shapes(axes: Axes, corpus: Corpus) -> None:
    frames = sampled_frames(corpus)
    shape = mean_shape(corpus, frames)
    for index, (name, points) in enumerate(corpus.slices.items()):
        axes.scatter(frames[:, points, 0], frames[:, points, 1], s=3, color=f"C{index}", alpha=0.2, linewidths=0)
        draw_part(axes, shape[name], color=f"C{index}", linewidth=2, label=verbatim(name))
    axes.annotate("root", tuple(shape["tongue"][0]), (-28, -4), textcoords="offset points")
    midsagittal(axes, corpus.anatomy)
    axes.set_title("The speaker should face right, upright, at life size")
    axes.legend()


def _draw_timing(sound: Axes, height: Axes, corpus: Corpus) -> None:
    take = corpus.takes[0]
    start = max(take.span.start, take.sentences[0].start - FRAME_RATE)
    excerpt = corpus.read(Span(start, min(start + _SHOWN_FRAMES, take.span.stop)))
    time = (start - take.span.start + np.arange(len(excerpt))) / FRAME_RATE
    peaks = np.abs(excerpt.audio).reshape(-1, HOP).max(1)
    sound.fill_between(time, -peaks, peaks, color=FIXED, linewidth=0)
    for sentence in take.sentences:
        sound.axvspan(*(np.array(sentence) - take.span.start) / FRAME_RATE, color=MEASURED, alpha=0.12)
    sound.set(title=f"{verbatim(take.name)}: sentences are shaded", xlim=(time[0], time[-1]), yticks=[])
    height.sharex(sound)
    height.plot(time, excerpt.points[:, corpus.slices["tongue"], 1].max(1), color=MEASURED)
    height.set(title="The tongue should move with the sound", xlabel="s", ylabel="its highest point, mm")
