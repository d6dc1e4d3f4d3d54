"""Training for a live microphone."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.optim import Optimizer

from rtinv.units import HOP
from rtinv_trainer.conditions import Conditions
from rtinv_trainer.corpus.file import UNLABELLED, Excerpt, Span
from rtinv_trainer.fitting.course import Batch, Course, Example, Lesson, Material
from rtinv_trainer.fitting.published import WHOLE_SENTENCE
from rtinv_trainer.fitting.team import Team
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.optimiser import muon_with_adam
from rtinv_trainer.recipes import Streaming
from rtinv_trainer.training import Losses, random_chunking

_ROUNDS, _LEAST_STEPS = 10, 100
_WARM_UP_SHARE = 0.05
_JITTER_WEIGHT = 1.0
_PAUSE_SHARE = 0.2  # of the stretches, which begin or end with the room alone, to teach what is not speech
_PIECE_FRAMES = (12, 38)  # about a syllable
_LIVE = Chunking(1, 2)


class StreamingCourse(Course):
    patience = math.inf
    largest_gradient = 1.0
    carried_share = 0.25  # a stream's state is seldom fresh
    validation = (_LIVE, WHOLE_SENTENCE)

    def __init__(
        self, material: Material, method: Streaming, phone_weight: float, seed: int, conditions: Conditions
    ) -> None:
        super().__init__(material, phone_weight, seed)
        self._method, self._conditions = method, conditions
        self._sentences = [(take.span, span) for take in material.sets.train for span in take.sentences]
        frames = np.array([span.frames for _, span in self._sentences])
        self._shares = frames / frames.sum()
        steps = int(method.passes * frames.sum()) // (method.batch * method.frames)
        self.steps = method.steps or min(max(steps, _LEAST_STEPS), method.most_steps)
        self.round_steps = math.ceil(self.steps / _ROUNDS)
        sd = material.statistics.overall.sd.ravel()
        self._to_mm = torch.tensor(sd / np.sqrt(np.mean(sd**2)), dtype=torch.float32)  # but for a common factor

    def optimisers(self, network: Network) -> list[Optimizer]:
        method = self._method
        return muon_with_adam(network, method.learning_rate, method.weight_decay, method.pace)

    def rate_share(self, step: int) -> float:
        return min((step + 1) / (_WARM_UP_SHARE * self.steps), 1 - step / self.steps)

    def lesson(self, step: int) -> Lesson:
        rng = np.random.default_rng([self.seed, step])
        chunking = random_chunking(rng, WHOLE_SENTENCE, 0.4)
        return Lesson([partial(self._stretch, own) for own in rng.spawn(self._method.batch)], chunking)

    def _stretch(self, rng: Generator) -> Example:
        """Part of a sentence, with any of the take's silence that falls within it."""
        frames = self._method.frames
        take, sentence = self._sentences[rng.choice(len(self._sentences), p=self._shares)]
        middle = int(rng.integers(*sentence))
        start = max(take.start, min(middle - frames // 2, take.stop - frames))
        span = Span(start, min(start + frames, take.stop))
        excerpt = self.material.corpus.read(span)
        order = _shuffled_pieces(rng, len(excerpt)) if rng.random() < self._method.shuffled else np.arange(len(excerpt))
        if rng.random() < _PAUSE_SHARE:
            pause = np.arange(rng.integers(frames))
            if rng.random() < 0.5:
                excerpt, order = _padded(excerpt, (len(pause), 0)), np.r_[pause, len(pause) + order][:frames]
            else:
                excerpt, order = _padded(excerpt, (0, len(pause))), np.r_[order, len(order) + pause][-frames:]
        if rng.random() < self._method.degraded and excerpt.audio.any():
            excerpt = replace(excerpt, audio=self._conditions.degrade(rng, excerpt.audio))
        features, target, phone, speech = (values[order] for values in self.material.example(excerpt, span)[:-1])
        target[1:][np.diff(order) != 1] = np.nan  # a jump between pieces is no movement to learn
        noise = self._method.feature_noise * rng.standard_normal(features.shape, np.float32)
        return Example(features + noise, target, phone, speech, span)

    def contour_losses(self, outputs: Outputs, batch: Batch, team: Team) -> Losses:
        """The score itself, a frame's RMSE, and the same for the change from frame to frame."""
        error, known = batch.error(outputs)
        error, steady = error * self._to_mm.to(error.device), known[:, 1:] & known[:, :-1]

        def rmse(error: Tensor, known: Tensor) -> Tensor:
            return team.mean((error.square().sum(-1) / known.sum(-1).clamp(min=1) + 1e-4).sqrt(), known.any(-1))

        return {"contour": rmse(error, known), "jitter": _JITTER_WEIGHT * rmse(error.diff(dim=1) * steady, steady)}

    def validation_loss(self, losses: Losses) -> Tensor:
        return losses["contour"]


def _shuffled_pieces(rng: Generator, frames: int) -> np.ndarray:
    """Each frame's number once, in short runs. Given a few texts in order, a network learns them by heart."""
    cuts = rng.integers(*_PIECE_FRAMES, frames).cumsum()
    pieces = np.split(np.arange(frames), cuts[cuts < frames])
    return np.concatenate([pieces[index] for index in rng.permutation(len(pieces))])


def _padded(excerpt: Excerpt, frames: tuple[int, int]) -> Excerpt:
    """With so much silence before and after, in which the tongue is unknown."""
    return Excerpt(
        np.pad(excerpt.audio, HOP * np.array(frames)),
        np.pad(excerpt.points, (frames, (0, 0), (0, 0)), constant_values=np.nan),
        np.pad(excerpt.phone, frames, constant_values=UNLABELLED),
        np.pad(excerpt.speech, frames),
    )
