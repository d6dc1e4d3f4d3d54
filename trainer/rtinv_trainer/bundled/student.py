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
from rtinv_trainer.bundled.playlist import Heard, Playlist
from rtinv_trainer.bundled.scenes import LONG_SCENE_FRAMES, Scenes
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import Losses

POSTURE_UNIT_MM = 5.0  # the network's code is the posture in these
POSTURE_WEIGHTS = torch.tensor([1, 1, 1, 1, 1, 1, 0.6, 0.5, 2, 0.4, 0.6])
_FOLLOWING_SHARE = 0.15  # of the scenes have no fresh start, so that nothing depends on having had one
_SETTLING_FRAMES = 40  # into a held sound, after which it should look as it has
_MISSED_SPEECH_WEIGHT = torch.tensor(0.65)  # against that of noise taken for speech


class Lessons:
    def __init__(
        self, network: Network, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, rng: Generator
    ) -> None:
        self._playlist, self._phone_weights = Playlist([network], partial(_heard, front, scenes), rng), phone_weights

    def next_losses(self) -> Losses:
        (outputs,), labels, batch = self._playlist.play()
        settled = [settled_codes(each.scene.labels, each.shown)[: each.position][-labels.shape[1] :] for each in batch]
        return losses(outputs, labels, np.stack(settled), self._phone_weights)


def _heard(front: FrontEnd, scenes: Scenes, rng: Generator) -> Heard:
    scene = scenes.draw_any(rng)
    return Heard(scene_features(front, scene.samples)[None], scene.labels, rng.random() < _FOLLOWING_SHARE)


def scene_features(front: FrontEnd, samples: np.ndarray) -> np.ndarray:
    return features_of(front, resampled(samples, RATE))[: len(samples) // HOP]


def settled_codes(labels: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Once a sound has been held for a moment, the mean of what was `shown` in that moment; elsewhere NaN.

    Left to its labels, a network goes on refining its guess for as long as the sound lasts, and the tongue drifts.
    """
    settled = np.full_like(shown, np.nan)
    still = (labels["held"][1:] > 0) & ~np.diff(labels["posture"], axis=0).any(1)
    for start, stop in np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        settled[start + _SETTLING_FRAMES : stop + 1] = shown[start:][:_SETTLING_FRAMES].mean(0)
    return settled


def losses(outputs: Outputs, labels: np.ndarray, settled: np.ndarray, phone_weights: Tensor) -> Losses:
    assert outputs.speech is not None and outputs.phone is not None  # the recipe has both heads
    posture, phone, speech, held = (
        torch.tensor(labels[name].copy()) for name in ("posture", "phone", "speech", "held")
    )
    error = outputs.code - posture / POSTURE_UNIT_MM

    def mean(squares: Tensor, frame_weights: Tensor) -> Tensor:
        return (squares * POSTURE_WEIGHTS * frame_weights[..., None]).mean()

    has_settled, still = torch.tensor(~np.isnan(settled[..., 0])), held[:, 1:] * held[:, :-1]
    drift = outputs.code - torch.tensor(np.nan_to_num(settled))
    return {
        "posture": 3.5 * mean(error.square(), 0.4 + 0.6 * speech - 0.8 * has_settled),
        "jitter": mean(error.diff(dim=1).square(), 9 + 150 * still),
        "drift": 20 * mean(drift.square(), has_settled),
        "speech": functional.binary_cross_entropy_with_logits(outputs.speech, speech, pos_weight=_MISSED_SPEECH_WEIGHT),
        "phone": 0.2 * functional.cross_entropy(outputs.phone.flatten(0, 1), phone.flatten(), phone_weights),
    }


class Examination:
    """A fixed set of scenes, scored at the default lookahead."""

    def __init__(self, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, count: int) -> None:
        drawn = [scenes.draw(np.random.default_rng(seed), LONG_SCENE_FRAMES) for seed in range(count)]
        self._features = torch.tensor(np.stack([scene_features(front, scene.samples) for scene in drawn]))
        self._labels, self._phone_weights = np.stack([scene.labels for scene in drawn]), phone_weights

    @torch.inference_mode()
    def score(self, network: Network) -> dict[str, float]:
        outputs = network.eval()(self._features, Chunking(1, 2))
        network.train()
        settled = np.stack(list(map(settled_codes, self._labels, outputs.code.numpy())))
        return {name: loss.item() for name, loss in losses(outputs, self._labels, settled, self._phone_weights).items()}
