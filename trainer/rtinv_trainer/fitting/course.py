"""What the training loop needs of a way of training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from rtinv.audio.resample import resampled
from rtinv.features.mfcc import FrontEnd, features_of
from rtinv.units import RATE
from rtinv_trainer.corpus.file import UNLABELLED, Corpus, Excerpt, Span
from rtinv_trainer.corpus.splits import Sets
from rtinv_trainer.fitting.statistics import Standard, Statistics
from rtinv_trainer.fitting.team import Team
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import Losses

_SPEECH_WEIGHT = 0.3


class Example(NamedTuple):
    """Each (frames, ...)."""

    features: np.ndarray
    target: np.ndarray  # standardised coordinates, NaN where masked
    phone: np.ndarray
    speech: np.ndarray
    source: Span


class Batch(NamedTuple):
    """Each (batch, frames, ...), padded beyond `lengths` with what no loss counts."""

    features: Tensor
    target: Tensor
    phone: Tensor
    speech: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device) -> "Batch":
        features, target, phone, speech, _ = zip(*examples, strict=True)

        def padded(arrays: Sequence[np.ndarray], filler: float) -> Tensor:
            return nn.utils.rnn.pad_sequence([torch.from_numpy(array) for array in arrays], True, filler).to(device)

        lengths = torch.tensor([len(frames) for frames in features])
        return cls(
            padded(features, 0), padded(target, np.nan), padded(phone, UNLABELLED), padded(speech, np.nan), lengths
        )

    def error(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """Each coordinate's error, which is 0 where it is masked, and whether it counts."""
        known = ~self.target.isnan()
        return (outputs.contour - self.target.nan_to_num()) * known, known


class Lesson(NamedTuple):
    """One step's work. Each process makes only its share of the examples."""

    examples: Sequence[Callable[[], Example]]
    chunking: Chunking


@dataclass(frozen=True)
class Material:
    corpus: Corpus
    sets: Sets
    statistics: Statistics
    front: FrontEnd

    def example(self, excerpt: Excerpt, source: Span, standard: Standard | None = None) -> Example:
        features = features_of(self.front, resampled(excerpt.audio, RATE))[: len(excerpt)]
        target = (standard or self.statistics.overall).applied(excerpt.points)
        return Example(features, target, excerpt.phone, excerpt.speech.astype(np.float32), source)

    def sentence(self, span: Span, standard: Standard | None = None) -> Example:
        return self.example(self.corpus.read(span), span, standard)


class Course(ABC):
    """A step's lesson depends on the seed and the step alone, so that a resumed run is the same run."""

    steps: int
    round_steps: int  # between validations
    patience: float  # rounds without gain
    largest_gradient: float
    carried_share: float = 0.0  # of the examples, which start from the state that the last step ended in
    validation: Sequence[Chunking]

    def __init__(self, material: Material, phone_weight: float, seed: int) -> None:
        self.material, self.phone_weight, self.seed = material, phone_weight, seed

    @abstractmethod
    def optimisers(self, network: Network) -> list[Optimizer]: ...

    @abstractmethod
    def rate_share(self, step: int) -> float: ...

    @abstractmethod
    def lesson(self, step: int) -> Lesson: ...

    @abstractmethod
    def contour_losses(self, outputs: Outputs, batch: Batch, team: Team) -> Losses: ...

    @abstractmethod
    def validation_loss(self, losses: Losses) -> Tensor: ...

    def losses(self, outputs: Outputs, batch: Batch, team: Team) -> Losses:
        losses = self.contour_losses(outputs, batch, team)
        if outputs.phone is not None:
            surprise = functional.cross_entropy(outputs.phone.flatten(0, 1), batch.phone.flatten(), reduction="none")
            losses["phone"] = self.phone_weight * team.mean(surprise, batch.phone.flatten() != UNLABELLED)
        if outputs.speech is not None:
            truth = batch.speech.nan_to_num()
            surprise = functional.binary_cross_entropy_with_logits(outputs.speech, truth, reduction="none")
            losses["speech"] = _SPEECH_WEIGHT * team.mean(surprise, ~batch.speech.isnan())
        return losses
