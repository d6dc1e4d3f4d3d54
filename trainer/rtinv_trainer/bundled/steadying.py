"""A last training, in which the network learns to show the same in a crowd, whoever spoke before, and in 8 bits.

Beside the labels' own error, half a millimetre is too little to learn from. So its teacher is a copy of itself, which
hears each scene undisturbed.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rtinv.features.mfcc import FrontEnd
from rtinv.units import HOP, RATE
from rtinv_trainer.bundled.clip import Clip
from rtinv_trainer.bundled.playlist import Diet, Playlist
from rtinv_trainer.bundled.scenes import FIRST_WORD_FRAMES, LONG_SCENE_FRAMES, SHORT_SCENE_FRAMES, Scenes
from rtinv_trainer.bundled.speech import Speaker
from rtinv_trainer.bundled.student import first_shown, mean_square, scene_features, still_for
from rtinv_trainer.bundled.tapes import Heard, Tapes
from rtinv_trainer.conditions import Conditions, speech_level
from rtinv_trainer.network import Network
from rtinv_trainer.training import Losses

_TAPE_SHARES = {FIRST_WORD_FRAMES: 0.2, SHORT_SCENE_FRAMES: 0.6, LONG_SCENE_FRAMES: 0.2}
_LED_SHARE = 0.22  # of the short scenes begin with another, louder voice
_LEAD_S, _LEAD_FRAMES, _RECOVERY_FRAMES = 10, 128, 60
_OVERHEARD_SHARE, _CROWDED_SHARE, _COARSE_SHARE = 0.5, 0.5, 0.25
_NEW_USER_DB, _OVERHEARD_DB = (0, 8.5), (9, 16.5)  # below the voice before; `speech` draws its line between them
_NEAR = 0.1  # in the code's units; errors beyond it count by their size, so that a few wrong guesses cannot rule


class Steadying:
    def __init__(
        self,
        network: Network,
        teacher: Network,
        front: FrontEnd,
        speakers: list[Speaker],
        conditions: Conditions,
        diet: Diet,
        rng: Generator,
    ) -> None:
        scenes = Scenes(speakers, replace(conditions, voices=()), taking_turns=False)
        tapes = Tapes(partial(_heard_twice, front, scenes, conditions), _TAPE_SHARES, int(rng.integers(2**63)))
        self._playlist = Playlist([network, teacher], tapes, diet, rng)

    def next_losses(self) -> Losses:
        (shown, taught), labels, frames = self._playlist.play()
        assert shown.speech is not None and shown.phone is not None  # the recipe has both heads
        assert taught.speech is not None and taught.phone is not None
        counted, user = labels["counted"], labels["user"]

        # A voice that passes for the user's should move the tongue in full, and not half way to rest.
        sure = counted * torch.where(user > 0, 1, (0.5 - shown.speech.detach().sigmoid()).relu())
        error = shown.code - taught.code * user[..., None]
        settled = first_shown(self._playlist.shown, frames, labels)
        phones = functional.kl_div(
            shown.phone.log_softmax(-1), taught.phone.log_softmax(-1), reduction="none", log_target=True
        )
        return {
            "posture": 4.2 * (sure * _distance(error)).mean(),
            "jitter": 18 * (sure[:, 1:] * mean_square(error.diff(dim=1))).mean(),
            "drift": 8 * (~settled[..., 0].isnan() * _distance(shown.code - settled.nan_to_num())).mean(),
            "speech": functional.binary_cross_entropy_with_logits(
                shown.speech, taught.speech.sigmoid() * user, counted
            ),
            "phone": 0.2 * (counted * user * phones.sum(-1)).mean(),
        }


def _distance(error: Tensor) -> Tensor:
    return (mean_square(error) + _NEAR**2).sqrt() - _NEAR


def _heard_twice(front: FrontEnd, scenes: Scenes, conditions: Conditions, rng: Generator, frames: int) -> Heard:
    """By the network and by its teacher. A frame's labels say if it counts, and if it is of the user."""
    led = frames == SHORT_SCENE_FRAMES and rng.random() < _LED_SHARE
    scene = _mostly_speech(rng, scenes) if led else scenes.draw(rng, frames)
    calm = disturbed = scene.samples
    counted, user = np.ones((2, frames), np.float32)
    if scene.labels["speech"].any():
        if not led and rng.random() < _CROWDED_SHARE:
            disturbed = conditions.in_crowd(rng, calm)
        elif rng.random() < _COARSE_SHARE:
            disturbed = _in_8_bits(rng, calm)
    if led:
        overheard = rng.random() < _OVERHEARD_SHARE
        own, other = _lead(scene), _lead(_mostly_speech(rng, scenes))
        gain = 10 ** (rng.uniform(*_OVERHEARD_DB if overheard else _NEW_USER_DB) / 20)
        calm = np.r_[own, calm]
        disturbed = np.r_[gain * speech_level(own) / speech_level(other) * other, disturbed]
        counted[: _LEAD_FRAMES + _RECOVERY_FRAMES], user[:] = 0, not overheard
    taught = scene_features(front, calm)
    heard = taught if disturbed is calm else scene_features(front, disturbed)
    labels = {"counted": counted, "user": user, "still_for": np.pad(still_for(scene.labels), (frames - len(scene), 0))}
    return Heard(np.stack([heard[-frames:], taught[-frames:]], 1), labels, follows=led)


def _mostly_speech(rng: Generator, scenes: Scenes) -> Clip:
    while (scene := scenes.draw(rng, SHORT_SCENE_FRAMES - _LEAD_FRAMES)).labels["speech"].mean() < 0.5:
        pass
    return scene


def _lead(scene: Clip) -> np.ndarray:
    """Its speech over and over, long enough to set the level that the front end remembers. Only the end is played."""
    return np.resize(scene.samples[np.repeat(scene.labels["speech"] > 0, HOP)], _LEAD_S * RATE)


def _in_8_bits(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """With peaks up to 12 dB below full scale, and rounded or cut off, as programs differ."""
    step = np.abs(samples).max() / 128 / rng.uniform(0.25, 1)
    coarse = step * np.floor(samples / step + rng.choice([0, 0.5]))
    return coarse - coarse.mean()
