"""The published scores, gathered a sentence at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtinv.errors import RtinvError
from rtinv.model import Model
from rtinv.units import RATE
from rtinv_trainer.conditions import speech_level
from rtinv_trainer.corpus.file import UNLABELLED, Corpus, Span


class Score(NamedTuple):
    """Of a frame's RMSE in mm, over all frames."""

    mean: float
    sd: float
    median: float
    r: float | None  # Pearson's, averaged over the coordinates; None for a shape that never moves


class Tally:
    """One part's errors. Memory grows by a few numbers a frame."""

    def __init__(self) -> None:
        self._frames: list[np.ndarray] = []
        self._rmse: list[np.ndarray] = []
        self._sums: np.ndarray | float = 0.0

    def add(self, span: Span, predicted: np.ndarray, measured: np.ndarray) -> None:
        """Both (n, points, 2). Frames with a masked point are left out."""
        whole = np.isfinite(measured).all((1, 2))
        a, b = predicted[whole].astype(float), measured[whole].astype(float)
        self._frames.append(span.start + np.flatnonzero(whole))
        self._rmse.append(np.sqrt(np.square(a - b).mean((1, 2))))
        self._sums = self._sums + np.stack([a, b, a * a, b * b, a * b]).sum(1)

    @property
    def frames(self) -> np.ndarray:
        """The corpus's frames that were scored."""
        return np.concatenate(self._frames)

    @property
    def rmse(self) -> np.ndarray:
        return np.concatenate(self._rmse)

    def by_point(self) -> np.ndarray:
        """Each point's RMSE."""
        _, _, aa, bb, ab = np.asarray(self._sums) / len(self.rmse)
        return np.sqrt(np.maximum(aa + bb - 2 * ab, 0).mean(1))

    def score(self) -> Score:
        rmse = self.rmse
        a, b, aa, bb, ab = np.asarray(self._sums) / len(rmse)
        variances = np.stack([aa - a * a, bb - b * b])
        moving = (variances > 1e-6).all(0)
        r = float(np.mean((ab - a * b)[moving] / np.sqrt(variances.prod(0)[moving]))) if moving.any() else None
        return Score(float(rmse.mean()), float(rmse.std()), float(np.median(rmse)), r)


class Hearing(NamedTuple):
    """How the engine hears the sentences."""

    lookahead_ms: float | None = None  # None is full context
    snr_db: float | None = None  # of added white noise


class Trial(NamedTuple):
    parts: dict[str, Tally]
    phones_right: float | None  # per cent of the labelled frames

    @property
    def tongue(self) -> Score:
        return self.parts["tongue"].score()


def shared_parts(model: Model, corpus: Corpus) -> list[str]:
    theirs = model.description.parts
    if theirs.get("tongue") != corpus.parts["tongue"]:
        raise RtinvError(
            f"the model's tongue has {theirs.get('tongue', 0)} points, but that of {corpus.path} has "
            f"{corpus.parts['tongue']}; fit the model to it with `rtinv adapt`"
        )
    return [name for name, points in corpus.parts.items() if theirs.get(name) == points]


def run_trial(model: Model, corpus: Corpus, sentences: Sequence[Span], hearing: Hearing) -> Trial:
    tallies = {name: Tally() for name in shared_parts(model, corpus)}
    right = labelled = 0
    for span in sentences:
        excerpt = corpus.read(span)
        audio = excerpt.audio
        if hearing.snr_db is not None:
            noise = np.random.default_rng(span.start).standard_normal(len(audio))
            audio = audio + noise * speech_level(audio) * 10 ** (-hearing.snr_db / 20)
        frames = model.invert(audio, rate=RATE, lookahead_ms=hearing.lookahead_ms)[: len(excerpt)]
        for name, tally in tallies.items():
            tally.add(span, frames.parts[name], excerpt.points[:, corpus.slices[name]])
        if frames.phone is not None and (known := excerpt.phone != UNLABELLED).any():
            right += int((frames.phone[known] == np.array(corpus.phones)[excerpt.phone[known]]).sum())
            labelled += int(known.sum())
    scored = {name: tally for name, tally in tallies.items() if len(tally.rmse)}
    return Trial(scored, 100 * right / labelled if labelled else None)


def mean_shape_trial(model: Model, corpus: Corpus, sentences: Sequence[Span]) -> Trial:
    """The baseline: always the mean tongue of the model's training set."""
    tally, shape = Tally(), model.tensors["contour_mean"][model.layout.parts["tongue"]]
    for span in sentences:
        measured = corpus.read(span).points[:, corpus.slices["tongue"]]
        tally.add(span, np.broadcast_to(shape, measured.shape), measured)
    return Trial({"tongue": tally}, None)
