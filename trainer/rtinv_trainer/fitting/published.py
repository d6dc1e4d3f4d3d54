"""Training as Azzouz, Vuissoz and Laprie published it."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.optim import Adam, Optimizer

from rtinv_trainer.corpus.sentences import LONGEST_SENTENCE
from rtinv_trainer.fitting.course import Batch, Course, Lesson, Material
from rtinv_trainer.fitting.team import Team
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.recipes import Published
from rtinv_trainer.training import Losses

WHOLE_SENTENCE = Chunking(2 * LONGEST_SENTENCE, 0)
_LENGTH_JITTER = 0.1


class PublishedCourse(Course):
    largest_gradient = math.inf
    validation = (WHOLE_SENTENCE,)

    def __init__(self, material: Material, method: Published, phone_weight: float, seed: int) -> None:
        super().__init__(material, phone_weight, seed)
        local = material.statistics.local(method.neighbours)
        self._method = method
        self._sentences = [(span, local[take]) for take in material.sets.train for span in take.sentences]
        self._lengths = np.array([span.frames for span, _ in self._sentences])
        self.round_steps, self.patience = math.ceil(len(self._sentences) / method.batch), method.patience
        self.steps = method.steps or method.epochs * self.round_steps

    def optimisers(self, network: Network) -> list[Optimizer]:
        learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
        return [Adam(learning, self._method.learning_rate, fused=True)]

    def rate_share(self, step: int) -> float:
        return 1.0

    def lesson(self, step: int) -> Lesson:
        """Each epoch sees every sentence once. A batch's are of about one length, since padding is wasted work."""
        epoch, place = divmod(step, self.round_steps)
        rng, size = np.random.default_rng([self.seed, epoch]), self._method.batch
        by_length = np.argsort(self._lengths * rng.uniform(1 - _LENGTH_JITTER, 1 + _LENGTH_JITTER, len(self._lengths)))
        chosen = by_length[size * rng.permutation(self.round_steps)[place] :][:size]
        return Lesson([partial(self.material.sentence, *self._sentences[index]) for index in chosen], WHOLE_SENTENCE)

    def contour_losses(self, outputs: Outputs, batch: Batch, team: Team) -> Losses:
        error, known = batch.error(outputs)
        return {"contour": team.mean(error.square(), known)}

    def validation_loss(self, losses: Losses) -> Tensor:
        return torch.stack(list(losses.values())).sum()
