"""How the streaming network learns from scenes."""

from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rtinv.audio.resample import resampled
from rtinv.features.mfcc import FrontEnd, features_of
from rtinv.units import HOP, RATE
from rtinv_trainer.bundled.clip import LABELS
from rtinv_trainer.bundled.playlist import Diet, Playlist
from rtinv_trainer.bundled.scenes import FIRST_WORD_FRAMES, LONG_SCENE_FRAMES, SHORT_SCENE_FRAMES, Scenes
from rtinv_trainer.bundled.tapes import Heard, Tapes
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import Losses

POSTURE_UNIT_MM = 5.0  # the network's code is the posture in these
_POSTURE_WEIGHTS = torch.tensor([1, 1, 1, 1, 1, 1, 0.6, 0.5, 2, 0.4, 0.6])
# The first moments of a voice are the hardest, and often all that a learner says.
_TAPE_SHARES = {FIRST_WORD_FRAMES: 0.18, SHORT_SCENE_FRAMES: 0.5, LONG_SCENE_FRAMES: 0.32}
_FOLLOWING_SHARE = 0.15  # of the scenes have no fresh start, so that nothing depends on having had one
_SETTLING_FRAMES = 40  # into a held sound, after which it should look as it has
_MISSED_SPEECH_WEIGHT = 0.65  # against that of noise taken for speech


class Lessons:
    def __init__(
        self, network: Network, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, diet: Diet, rng: Generator
    ) -> None:
        tapes = Tapes(partial(_heard, front, scenes), _TAPE_SHARES, int(rng.integers(2**63)))
        self._playlist, self._phone_weights = Playlist([network], tapes, diet, rng), phone_weights

    def next_losses(self) -> Losses:
        (outputs,), labels, frames = self._playlist.play()
        return losses(outputs, labels, first_shown(self._playlist.shown, frames, labels), self._phone_weights)


def _heard(front: FrontEnd, scenes: Scenes, rng: Generator, frames: int) -> Heard:
    scene = scenes.draw(rng, frames)
    labels = {name: scene.labels[name] for name in LABELS.names or ()} | {"still_for": still_for(scene.labels)}
    return Heard(scene_features(front, scene.samples)[:, None], labels, rng.random() < _FOLLOWING_SHARE)


def scene_features(front: FrontEnd, samples: np.ndarray) -> np.ndarray:
    return features_of(front, resampled(samples, RATE))[: len(samples) // HOP]


def still_for(labels: np.ndarray) -> np.ndarray:
    """For each frame, how many frames ago its held posture began; elsewhere 0."""
    moved, frame = (labels["held"][1:] == 0) | np.diff(labels["posture"], axis=0).any(1), np.arange(len(labels))
    return frame - np.maximum.accumulate(frame * np.r_[True, moved])


def first_shown(shown: Tensor, frames: Tensor, labels: dict[str, Tensor]) -> Tensor:
    """For these rows of `shown`, its mean in the first moment of their held sound; NaN if that is not yet over.

    Left to its labels, a network goes on refining its guess for as long as the sound lasts, and the tongue drifts.
    """
    settled = labels["still_for"] >= _SETTLING_FRAMES
    moments = shown.unfold(0, _SETTLING_FRAMES, 1)[settled * (frames - labels["still_for"])]
    return torch.where(settled[..., None], moments.mean(-1), torch.nan)


def mean_square(error: Tensor) -> Tensor:
    """Over the last axis, the posture's parameters, each by its weight."""
    return (error.square() * _POSTURE_WEIGHTS.to(error.device)).mean(-1)


def losses(outputs: Outputs, labels: dict[str, Tensor], settled: Tensor, phone_weights: Tensor) -> Losses:
    assert outputs.speech is not None and outputs.phone is not None  # the recipe has both heads
    speech, held, error = labels["speech"], labels["held"], outputs.code - labels["posture"] / POSTURE_UNIT_MM
    missed = speech.new_full((), _MISSED_SPEECH_WEIGHT)
    has_settled, still = ~settled[..., 0].isnan(), held[:, 1:] * held[:, :-1]
    return {
        "posture": 3.5 * ((0.4 + 0.6 * speech - 0.8 * has_settled) * mean_square(error)).mean(),
        "jitter": ((9 + 150 * still) * mean_square(error.diff(dim=1))).mean(),
        "drift": 20 * (has_settled * mean_square(outputs.code - settled.nan_to_num())).mean(),
        "speech": functional.binary_cross_entropy_with_logits(outputs.speech, speech, pos_weight=missed),
        "phone": 0.2 * functional.cross_entropy(outputs.phone.flatten(0, 1), labels["phone"].flatten(), phone_weights),
    }


class Examination:
    """A fixed set of scenes, scored at the default lookahead."""

    def __init__(self, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, count: int) -> None:
        drawn = [_heard(front, scenes, np.random.default_rng(seed), LONG_SCENE_FRAMES) for seed in range(count)]
        self._phone_weights, tensor = phone_weights, partial(torch.tensor, device=phone_weights.device)
        self._features = tensor(np.stack([scene.features[:, 0] for scene in drawn]))
        self._labels = {name: tensor(np.stack([scene.labels[name] for scene in drawn])) for name in drawn[0].labels}
        self._frames = tensor(np.arange(count * LONG_SCENE_FRAMES).reshape(count, -1))

    @torch.inference_mode()
    def score(self, network: Network) -> dict[str, float]:
        outputs = network.eval()(self._features, Chunking(1, 2))
        network.train()
        settled = first_shown(outputs.code.flatten(0, 1), self._frames, self._labels)
        return {name: loss.item() for name, loss in losses(outputs, self._labels, settled, self._phone_weights).items()}
