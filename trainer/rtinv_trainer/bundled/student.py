"""How the streaming network learns from scenes."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rtinv.audio.resample import resampled
from rtinv.features.mfcc import FrontEnd, features_of
from rtinv.units import RATE
from rtinv_trainer.bundled.clip import Clip
from rtinv_trainer.bundled.scenes import FIRST_WORD_FRAMES, Scenes
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import Losses, random_chunking

POSTURE_UNIT_MM = 5.0  # the network's code is the posture in these
_BATCH_FRAMES = 3072
# The first moments of a voice are the hardest, and often all that a learner says.
_SCENE_FRAMES, _SCENE_SHARES = (FIRST_WORD_FRAMES, 512, 2048), (0.55, 0.37, 0.08)
_STRETCH_FRAMES, _FULL_CONTEXT_FRAMES = 64, 256
_SCENES_UNDER_WAY = 320
_POSTURE_WEIGHTS = torch.tensor([1, 1, 1, 1, 1, 1, 0.6, 0.5, 2, 0.4, 0.6])
_SETTLING_FRAMES = 40  # into a held sound, after which it should look as it has
_MISSED_SPEECH_WEIGHT = torch.tensor(0.65)  # against that of noise taken for speech


@dataclass
class _Playing:
    features: np.ndarray
    labels: np.ndarray
    state: Tensor  # (4, width): both forward layers' output and cell
    shown: np.ndarray  # the network's code, up to `position`
    position: int = 0


class Lessons:
    """Plays many scenes a stretch at a time, with the forward state carried on, as in a stream that runs for long."""

    def __init__(
        self, network: Network, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, rng: Generator
    ) -> None:
        self._network, self._front, self._scenes, self._rng = network, front, scenes, rng
        self._phone_weights = phone_weights
        self._fresh = torch.zeros(4, network.forward1.hidden_size)
        self._playing: list[_Playing] = []

    def next_losses(self) -> Losses:
        chunking = random_chunking(self._rng, Chunking(_FULL_CONTEXT_FRAMES, 0), 0.12)
        frames = _FULL_CONTEXT_FRAMES if chunking.chunk > _STRETCH_FRAMES else _STRETCH_FRAMES
        batch = self._choose(_BATCH_FRAMES // frames, frames)
        features = np.stack([scene.features[scene.position :][:frames] for scene in batch])
        labels = np.stack([scene.labels[scene.position :][:frames] for scene in batch])
        h1, c1, h2, c2 = torch.stack([scene.state for scene in batch], 1)[:, None].contiguous()

        outputs = self._network(torch.from_numpy(features), chunking, carry=((h1, c1), (h2, c2)))
        states = torch.cat([state for cells in outputs.carry if cells for state in cells]).detach()
        for index, scene in enumerate(batch):
            scene.shown[scene.position :][:frames] = outputs.code[index].detach()
            scene.state, scene.position = states[:, index], scene.position + frames
        settled = [settled_codes(scene.labels, scene.shown)[: scene.position][-frames:] for scene in batch]
        return losses(outputs, labels, np.stack(settled), self._phone_weights)

    def _choose(self, count: int, frames: int) -> list[_Playing]:
        ended = [scene for scene in self._playing if scene.position == len(scene.labels)]
        self._playing = [scene for scene in self._playing if scene.position < len(scene.labels)]
        # Some scenes follow another with no fresh start, so that nothing depends on having had one.
        self._playing += [self._start(scene.state if self._rng.random() < 0.15 else self._fresh) for scene in ended]
        if len(self._playing) < _SCENES_UNDER_WAY:  # a few at a time, so that they are all at different points
            self._playing += [self._start(self._fresh) for _ in range(max(4, count - len(self._playing)))]
        able = [scene for scene in self._playing if scene.position + frames <= len(scene.labels)]
        return [able[i] for i in self._rng.permutation(len(able))[:count]]

    def _start(self, state: Tensor) -> _Playing:
        scene = self._scenes.draw(self._rng, int(self._rng.choice(_SCENE_FRAMES, p=_SCENE_SHARES)))
        return _Playing(_features(self._front, scene), scene.labels, state, np.zeros_like(scene.labels["posture"]))


def _features(front: FrontEnd, scene: Clip) -> np.ndarray:
    return features_of(front, resampled(scene.samples, RATE))[: len(scene)]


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
        return (squares * _POSTURE_WEIGHTS * frame_weights[..., None]).mean()

    has_settled, still = torch.tensor(~np.isnan(settled[..., 0])), held[:, 1:] * held[:, :-1]
    drift = outputs.code - torch.tensor(np.nan_to_num(settled))
    return {
        "posture": 3.5 * mean(error.square(), 0.4 + 0.6 * speech - 0.8 * has_settled),
        "jitter": mean(error.diff(dim=1).square(), 6 + 150 * still),
        "drift": 20 * mean(drift.square(), has_settled),
        "speech": functional.binary_cross_entropy_with_logits(outputs.speech, speech, pos_weight=_MISSED_SPEECH_WEIGHT),
        "phone": 0.2 * functional.cross_entropy(outputs.phone.flatten(0, 1), phone.flatten(), phone_weights),
    }


class Examination:
    """A fixed set of scenes, scored at the default lookahead."""

    def __init__(self, front: FrontEnd, scenes: Scenes, phone_weights: Tensor, count: int) -> None:
        drawn = [scenes.draw(np.random.default_rng(seed), max(_SCENE_FRAMES)) for seed in range(count)]
        self._features = torch.tensor(np.stack([_features(front, scene) for scene in drawn]))
        self._labels, self._phone_weights = np.stack([scene.labels for scene in drawn]), phone_weights

    @torch.inference_mode()
    def score(self, network: Network) -> dict[str, float]:
        outputs = network.eval()(self._features, Chunking(1, 2))
        network.train()
        settled = np.stack(list(map(settled_codes, self._labels, outputs.code.numpy())))
        return {name: loss.item() for name, loss in losses(outputs, self._labels, settled, self._phone_weights).items()}
