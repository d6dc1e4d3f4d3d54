"""What the bundled model must do. docs/model-card.md has the full figures."""

from functools import partial

import numpy as np
import pytest

from bench.model_card.accuracy import agreement, in_babble, mean_r, measured_speakers, repeated
from bench.model_card.material import Material
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_MODEL
from rtinv_trainer.bundled.voice import Voice
from rtinv_trainer.conditions import speech_level
from tests.support import rms


def live(model, samples):
    return model.invert(samples, rate=16000, lookahead_ms=20)


def test_it_is_small():
    assert BUNDLED_MODEL.stat().st_size <= 10e6


def test_it_follows_measured_tongues(model, data):
    for language, speakers in measured_speakers(data).items():
        r, size = np.mean([agreement(takes, lambda samples: live(model, samples)) for takes in speakers], axis=0)
        assert r >= 0.70, language
        assert 0.75 <= size <= 1.3, language


def test_it_follows_them_in_babble(model, data):
    material = Material(model, data)
    for language, speakers in measured_speakers(data).items():
        crowded = mean_r(list(map(repeated, speakers)), partial(in_babble, np.random.default_rng(0), material))
        assert mean_r(speakers, material.live) - crowded <= 0.05, language


def test_a_talker_15_db_quieter_is_not_the_user(model, speech, data):
    heard = []
    for speaker in sorted((data / "speech/librispeech").glob("*/")):
        other = read_audio(min(speaker.glob("*.opus")))
        quieter = other * speech_level(speech) / speech_level(other) * 10 ** (-15 / 20)
        alone, overheard = live(model, other), live(model, np.r_[speech, quieter])
        heard.append(overheard.speech[-len(alone) :][alone.speech > 0.5] > 0.5)
    assert np.mean(np.concatenate(heard)) <= 0.1


def test_the_level_does_not_matter(model, speech):
    loud, quiet = live(model, speech), live(model, np.round(speech * 2**15 * 10**-1.5).astype(np.int16))
    assert rms((loud.tongue - quiet.tongue)[loud.speech > 0.5]) <= 0.5


@pytest.mark.parametrize("vowel", "iau")
def test_a_held_vowel_stays(model, vowel):
    frames = live(model, Voice(np.random.default_rng(5000)).say(vowel, 1000).samples)[:980]
    assert rms(frames.tongue[-50:].mean(0) - frames.tongue[:50].mean(0)) <= 1
    assert rms(np.diff(frames.tongue[50:], axis=0)) < 0.2
    assert np.mean(frames.speech > 0.5) >= 0.95


def test_rounding_is_the_work_of_the_lips(model):
    i, y, u = (model.shapes[vowel] for vowel in "iyu")
    assert rms(y["tongue"] - i["tongue"]) < rms(y["tongue"] - u["tongue"])
    assert all((y[lip] - i[lip])[:, 0].mean() >= 3 for lip in ("upper_lip", "lower_lip"))


def test_in_silence_speech_falls_and_the_tongue_comes_to_rest(model, speech):
    loudest = live(model, speech).level.argmax()
    after = live(model, np.pad(speech[: 160 * loudest], (0, 16000)))[loudest:]
    assert after.speech[15:].max() < 0.5
    assert rms(after.tongue[60:] - model.shapes["sil"]["tongue"]) < 0.5 < rms(after.tongue[0] - after.tongue[-1])
